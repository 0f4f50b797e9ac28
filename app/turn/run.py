"""The turn: plan, gather evidence, draft, audit, and send a failed draft back with its issues."""

from dataclasses import replace

from app.plan.planner import Plan
from app.plan.routing import Route
from app.quoting.across import quote_cited
from app.replies import Answer
from app.requests import AskRequest
from app.sessions.follow_up import context_for
from app.sessions.subject import carried_over
from app.turn.broker import Broker
from app.turn.dialogue import Dialogue
from app.turn.ending import Ending, for_want_of_a_tool, notices_of, uses_of, with_deeds
from app.turn.events import BegunEvent, EvidenceEvent, Listener, Released, StatusEvent
from app.turn.wording import Wording, is_small_talk
from app.turn.world import Opening, Suspended, World
from audit.case import Case
from groundwell import Inquiry
from groundwell.errors import LlmUnavailableError, error_of
from inference.chat import Reply

_PASSAGES_TO_QUOTE_FROM = 8


async def run_turn(request: AskRequest, world: World, trace_id: str, listener: Listener) -> Answer:
    opening = await world.open(trace_id)
    inquiry = await in_its_conversation(request, world, opening)
    small_talk, calls_tools = is_small_talk(request.question), bool(opening.writer and opening.writer.calls_tools)
    plan = Plan(Route()) if small_talk else await world.plan(request, inquiry, calls_tools)
    listener(BegunEvent())
    turn = _Turn(request, world, opening, plan, inquiry, listener)
    try:
        await turn.gather()
        ending = Ending("acknowledged") if small_talk else await turn.answer()
    except Suspended as suspended:
        ending = Ending("needs_approval", approval=suspended.approval)
    except LlmUnavailableError as error:
        failure = world.failure(error)
        if not request.stream or not (kept := await world.salvage(turn.released)).report:
            raise
        ending = Ending("grounded", len(world.reports) + 1, kept.draft.text, kept.report, error=failure)
    return turn.reply(ending)


async def in_its_conversation(request: AskRequest, world: World, opening: Opening) -> Inquiry:
    writer, resolved = opening.writer, ""
    inquiry = request.inquiry(world.principal, opening.now, writer.passages if writer else _PASSAGES_TO_QUOTE_FROM)
    recalled = await world.recall(request, writer is None or writer.sees_private)
    exchanges = [each for each in recalled.exchanges if not is_small_talk(each.question)]
    world.query = carried_over(inquiry.query, exchanges[-1].query if exchanges else "")
    search = inquiry.search
    if exchanges and opening.resolves and search.rewrite is not False and not is_small_talk(request.question):
        resolved, search = await world.resolve(inquiry.query), replace(search, rewrite=False)
    context = context_for(inquiry.query, exchanges, resolved)
    return replace(inquiry, query=world.query, search=replace(search, context=context))


class _Turn:
    def __init__(
        self, request: AskRequest, world: World, opening: Opening, plan: Plan, inquiry: Inquiry, listener: Listener
    ) -> None:
        self._session_id = request.session_id
        self._world = world
        self._opening = opening
        self._plan = plan
        self._listener = listener
        self._say = Wording(request.question, request.locale)
        inquiry = replace(inquiry, search=replace(inquiry.search, collections=plan.collections))
        self._inquiry = inquiry
        self._broker = Broker(world, plan, inquiry)
        self.released = Released(listener)
        gated = self.released if request.stream else None
        self._dialogue = opening.writer and Dialogue(
            world, opening.writer, plan, self._broker, inquiry, gated, listener
        )

    async def gather(self) -> None:
        await self._broker.run(self._plan.calls)
        match self._broker.outcomes:
            # With no other source to go on with, the fault is the caller's or the operator's to mend.
            case [only] if only.code and self._plan.channels.get(only.call.tool) == "knowledge":
                if not self._plan.shown and not self._plan.required:
                    raise error_of(only.code, only.error or "")
        self._listener(StatusEvent(stage="gathered"))
        self._listener(EvidenceEvent(evidence=self._broker.evidence))

    async def answer(self) -> Ending:
        plan, broker, say = self._plan, self._broker, self._say
        if plan.choices:
            return Ending("needs_clarification", message=say("choose", choices="; ".join(plan.choices)))
        ending = for_want_of_a_tool(plan, broker, say, can_still_call=True)
        only_a_wish = any(each.settles and not broker.exact for each in plan.calls)
        if ending is None and not only_a_wish and (broker.evidence or plan.shown):
            ending = await (self._dialogue.answer() if self._dialogue else self._quote())
            ending = for_want_of_a_tool(plan, broker, say, can_still_call=False) or ending
        return with_deeds(ending or Ending("abstained"), plan, broker, say)

    async def _quote(self) -> Ending:
        """A quotation was not written for this question, so the two are not read together."""
        question, evidence = self._inquiry.query, self._broker.evidence
        case = Case("", evidence, must_cite=True, now=self._opening.now)
        mixed = any(item.document_key is None for item in evidence) or any(each.error for each in self._broker.outcomes)
        if not (text := await self._world.quote(question, evidence, self._broker.exact, mixed)):
            return Ending("abstained")
        report, attempts = await self._world.audit(1, Reply(text), case), 1
        conflicts = [
            each.claim for each in report.issues if each.code == "conflictingEvidence" and each.claim is not None
        ]
        if others := dict.fromkeys(report.claims[at].citations[-1] for at in conflicts):
            text += "".join(f"\n\n{quote_cited(each, evidence, question)}" for each in others)
            report, attempts = await self._world.audit(2, Reply(text), case), 2
        return Ending("grounded" if report.passed else "rejected", attempts, text, report)

    def reply(self, ending: Ending) -> Answer:
        text = ending.text if ending.status == "grounded" else None
        if text and ending.audit:
            self.released.extend(text, ending.audit)
        else:
            self.released.retract()
        notices = [
            *notices_of(ending, self._plan, self._broker, self._say),
            *(self._dialogue.notices if self._dialogue else ()),
        ]
        tool = ending.approval and ending.approval.tool
        others = any(each.call.tool not in ("knowledge_search", "memory_get") for each in self._broker.outcomes)
        usual = "unanswered" if ending.status == "abstained" and others else ending.status
        return Answer(
            turn_id=self._opening.turn_id,
            trace_id=self._opening.trace_id,
            session_id=self._session_id,
            snapshot_id=self._opening.turn_id if self._session_id and not ending.approval else None,
            outcome="suspended" if ending.approval else "interrupted" if ending.error else "committed",
            error=ending.error,
            status=ending.status,
            answer=text,
            message=None if text else ending.message or self._say(usual, tool=tool),
            approval=ending.approval,
            evidence=self._broker.evidence,
            audit=ending.audit,
            attempts=ending.attempts,
            skill=self._plan.route.skill,
            tools=uses_of(self._plan, self._broker),
            notice=" ".join(dict.fromkeys(notices)) or None,
        )
