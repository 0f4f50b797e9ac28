"""The turn: gather evidence, draft, audit, and send a failed draft back with its issues."""

from dataclasses import dataclass, replace

from app.replies import Answer, Status
from app.requests import AskRequest
from app.turn.drafting import declines, feedback, first_messages
from app.turn.events import EvidenceEvent, Listener, Released, StatusEvent
from app.turn.gate import Attempt
from app.turn.wording import is_small_talk, message_for
from app.turn.world import Gathered, World
from audit.case import Case
from audit.claims import escape_markers
from audit.report import AuditReport
from inference.chat import Message, Reply

MAX_REGENERATIONS = 3


@dataclass(frozen=True, slots=True)
class _Outcome:
    status: Status
    attempts: int = 0
    draft: str | None = None
    audit: AuditReport | None = None


async def run_turn(
    request: AskRequest, world: World, trace_id: str | None = None, listener: Listener = lambda _: None
) -> Answer:
    opening = await world.open(trace_id)
    small_talk = is_small_talk(request.question)
    gathered = Gathered([]) if small_talk else await world.gather(request, opening.now)
    listener(StatusEvent(stage="gathered"))
    listener(EvidenceEvent(evidence=gathered.evidence))
    case, released = Case("", gathered.evidence, must_cite=True, now=opening.now), Released(listener)
    try:
        if small_talk:
            outcome = _Outcome("acknowledged")
        elif not gathered.evidence:
            outcome = _Outcome("abstained")
        elif opening.has_llm:
            outcome = await _draft_until_grounded(request, case, world, released, listener)
        else:
            outcome = await _quote(request.question, gathered, case, world)
    except Exception:
        released.retract()
        raise
    answer = outcome.draft if outcome.status == "grounded" else None
    if answer and outcome.audit:
        released.extend(answer, outcome.audit.claims)
    else:
        released.retract()
    return Answer(
        turn_id=opening.turn_id,
        trace_id=opening.trace_id,
        status=outcome.status,
        answer=answer,
        message=message_for(outcome.status, request.question, request.locale),
        evidence=gathered.evidence,
        audit=outcome.audit,
        attempts=outcome.attempts,
        notice=gathered.notice,
    )


async def _quote(question: str, gathered: Gathered, case: Case, world: World) -> _Outcome:
    """A quotation was not written for this question, so the two are not read together."""
    if (text := (await world.quote(question, gathered)).text) is None:
        return _Outcome("abstained")
    report, attempts = await world.audit(1, Reply(text), case), 1
    conflicts = [each.claim for each in report.issues if each.code == "conflictingEvidence" and each.claim is not None]
    if others := dict.fromkeys(report.claims[at].citations[-1] for at in conflicts):
        text += "".join(f"\n\n{escape_markers(each.quote)} [{each.evidence_id}]" for each in others)
        report, attempts = await world.audit(2, Reply(text), case), 2
    return _Outcome("grounded" if report.passed else "rejected", attempts, text, report)


async def _draft_until_grounded(
    request: AskRequest, case: Case, world: World, released: Released, listener: Listener
) -> _Outcome:
    case, messages = replace(case, question=request.question), first_messages(request.question, case.evidence)
    correction: list[Message] = []
    for number in range(1, MAX_REGENERATIONS + 2):
        listener(StatusEvent(stage="drafting", attempt=number))
        if request.stream:
            attempt = await world.draft_through_gate(number, messages + correction, case, released)
        else:
            draft = await world.draft(number, messages + correction)
            attempt = Attempt(draft, None if declines(draft) else await world.audit(number, draft, case))
        if (report := attempt.report) is None:
            return _Outcome("abstained", number)
        if report.passed:
            return _Outcome("grounded", number, attempt.draft.text, report)
        if any(issue.code == "auditUnavailable" for issue in report.issues):
            break
        correction = feedback(request.question, attempt.draft, report, attempt.kept)
    return _Outcome("rejected", number, audit=report)
