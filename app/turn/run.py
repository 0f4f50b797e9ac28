"""The turn: gather evidence, draft, audit, and send a failed draft back with its issues."""

from dataclasses import dataclass

from app.replies import Answer, Status
from app.requests import AskRequest
from app.turn.drafting import declines, feedback, first_messages
from app.turn.wording import is_small_talk, message_for
from app.turn.world import Gathered, World
from audit.report import AuditReport
from inference.chat import Message, Reply, without_reasoning

MAX_REGENERATIONS = 3


@dataclass(frozen=True, slots=True)
class _Outcome:
    status: Status
    attempts: int = 0
    draft: str | None = None
    audit: AuditReport | None = None


async def run_turn(request: AskRequest, world: World, trace_id: str | None = None) -> Answer:
    opening = await world.open(trace_id)
    small_talk = is_small_talk(request.question)
    gathered = Gathered([]) if small_talk else await world.gather(request)
    if small_talk:
        outcome = _Outcome("acknowledged")
    elif not gathered.evidence:
        outcome = _Outcome("abstained")
    elif opening.has_llm:
        outcome = await _draft_until_grounded(request.question, gathered, world)
    else:
        outcome = await _quote(request.question, gathered, world)
    return Answer(
        turn_id=opening.turn_id,
        trace_id=opening.trace_id,
        status=outcome.status,
        answer=outcome.draft if outcome.status == "grounded" else None,
        message=message_for(outcome.status, request.question, request.locale),
        evidence=gathered.evidence,
        audit=outcome.audit,
        attempts=outcome.attempts,
        notice=gathered.notice,
    )


async def _quote(question: str, gathered: Gathered, world: World) -> _Outcome:
    quotation = await world.quote(question, gathered)
    if quotation.text is None:
        return _Outcome("abstained")
    # A quotation was not written for this question, so the two are not read together.
    report = await world.audit(1, Reply(quotation.text), gathered.evidence, question="")
    return _Outcome("grounded" if report.passed else "rejected", 1, quotation.text, report)


async def _draft_until_grounded(question: str, gathered: Gathered, world: World) -> _Outcome:
    messages = first_messages(question, gathered.evidence)
    correction: list[Message] = []
    for attempt in range(1, MAX_REGENERATIONS + 2):
        draft = without_reasoning(await world.draft(attempt, messages + correction))
        if declines(draft):
            return _Outcome("abstained", attempt)
        report = await world.audit(attempt, draft, gathered.evidence, question)
        if report.passed:
            return _Outcome("grounded", attempt, draft.text, report)
        if any(issue.code == "auditUnavailable" for issue in report.issues):
            break
        correction = feedback(question, draft, report)
    return _Outcome("rejected", attempt, audit=report)
