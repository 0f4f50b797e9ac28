"""A turn's exchanges with its model: tool rounds, drafts and corrections, and what recovers each when it goes wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from app.plan.planner import Plan
from app.sessions.history import as_messages
from app.turn.broker import Broker
from app.turn.drafter import Writer
from app.turn.drafting import NO_ANSWER, continued, declines, whole_sentences
from app.turn.ending import Ending
from app.turn.events import EvidenceEvent, Listener, Released, StatusEvent
from app.turn.gate import Attempt
from app.turn.prompt import Brief, trimmed
from app.turn.world import World
from audit.case import Case
from audit.dossier import Dossier
from audit.report import AuditReport
from audit.sources import ignored_result
from audit.statements import statements_of
from groundwell import Call, Declaration, Inquiry
from groundwell.errors import PromptTooLongError, StreamDroppedError, ToolsRefusedError
from groundwell.text.terms import content_terms, fold
from inference.chat import NO_TOOLS, Message, Offer, Reply

MAX_REGENERATIONS = 3
MAX_TOOL_ROUNDS = 6
_BOUNDS = {"round": MAX_TOOL_ROUNDS, "force": 2, "compact": 3, "continue": 2, "reconnect": 2, "insist": 1, "consult": 1}
"""How often each may happen in a whole turn."""
_COMPACTED = 0.6


class Dialogue:
    """With `released`, drafts are streamed through the gate. `notices` say what the model was not given."""

    def __init__(
        self,
        world: World,
        writer: Writer,
        plan: Plan,
        broker: Broker,
        inquiry: Inquiry,
        released: Released | None,
        listener: Listener,
    ) -> None:
        self._world = world
        self._writer = writer
        self._plan = plan
        self._broker = broker
        self._inquiry = inquiry
        self._released = released
        self._listener = listener
        self._spent: Counter[str] = Counter()
        self._characters = writer.characters
        self._offering = True
        self._requests = 0
        self.notices: dict[str, None] = {}

    async def answer(self) -> Ending:
        correction: list[Message] = []
        for number in range(1, MAX_REGENERATIONS + 2):
            self._listener(StatusEvent(stage="drafting", attempt=number))
            attempt = await self._after_tools(number, correction)
            if attempt and not (attempt.report and attempt.report.passed) and await self._consulted(number):
                attempt = await self._after_tools(number, [])
            if attempt is None or (report := attempt.report or self._objection()) is None:
                return Ending("abstained", number)
            if report.passed:
                return Ending("grounded", number, attempt.draft.text, report)
            if any(issue.code == "auditUnavailable" for issue in report.issues):
                break
            # Only the newest failure is shown, so the prompt does not grow.
            correction = self._reply_to(attempt.draft.text, "feedback", report=report, kept=attempt.kept)
        return Ending("rejected", number, audit=report)

    async def _after_tools(self, number: int, correction: Sequence[Message]) -> Attempt | None:
        """The next draft, once the model has called what it wants and what it must. None if it cannot be had."""
        forced = False
        while not self._is_stuck():
            attempt = await self._request(correction, self._offer(forced))
            if (calls := attempt.draft.calls) and self._may("round"):
                await self._call(number, calls)
                correction, forced = [], False
            elif self._broker.missing:
                if not (forced := self._may("force")):
                    return None
            elif self._is_streaming() and not calls:
                return attempt
            else:
                draft = await self._completed(replace(attempt.draft, calls=()), correction)
                return Attempt(draft, None if declines(draft) else await self._audited(draft))
        return None

    async def _consulted(self, number: int) -> bool:
        """Among passages a small model overlooks the declared tools, so it is shown them with the question alone."""
        hosts = [
            each for each in self._offer(forced=False).tools if self._plan.channels.get(each.name, "data") == "data"
        ]
        hosts = [each for each in hosts if each.trust != "localTrusted"]
        if not hosts or self._spent["round"] or self._broker.exact or not self._may("consult"):
            return False
        self._requests += 1
        asked = [Message("user", self._world.prompts.render("consult", question=self._inquiry.query))]
        reply, query = await self._world.draft(self._requests, asked, Offer(tuple(hosts))), self._inquiry.query
        if calls := [call for call in reply.calls for tool in hosts if _is_asked_for(call, tool, query)]:
            self._may("round")
            await self._call(number, calls)
        return bool(calls)

    async def _call(self, number: int, calls: Sequence[Call]) -> None:
        """A model that only repeats itself is offered no more tools."""
        self._offering = self._offering and not all(map(self._broker.has_made, calls))
        if self._released:
            self._released.retract()
        self._listener(StatusEvent(stage="calling", attempt=number))
        await self._broker.run(calls, by_model=True)
        self._listener(EvidenceEvent(evidence=self._broker.evidence))

    def _is_stuck(self) -> bool:
        """A tool has a question for the user, or a required one cannot be called any more."""
        offered = {each.name for each in self._offer(forced=False).tools}
        asks = any(each.result.asks for each in self._broker.outcomes)
        return asks or not offered.issuperset(self._broker.missing) or not (offered or self._broker.evidence)

    def _offer(self, forced: bool) -> Offer:
        if not self._offering or self._spent["round"] >= MAX_TOOL_ROUNDS:
            return NO_TOOLS
        names = [name for name in self._plan.shown if not self._broker.is_dropped(name)]
        if forced:
            names = [name for name in names if name in self._broker.missing]
        elif self._plan.strategy == "react" and not self._spent["round"]:
            # A small model would only repeat the lookups that were just made with the question.
            made = {each.tool for each in self._plan.calls if self._plan.tools[each.tool].trust == "localTrusted"}
            names = [name for name in names if name not in made] or names
        return Offer(tuple(self._plan.tools[name] for name in names), forced)

    async def _request(self, following: Sequence[Message], offer: Offer) -> Attempt:
        while True:
            self._requests += 1
            brief = self._brief(following, offer)
            messages = brief.messages(self._world.prompts)
            try:
                if self._released and self._is_streaming():
                    return await self._world.draft_through_gate(
                        self._requests, messages, offer, self._case, self._released
                    )
                return Attempt(await self._world.draft(self._requests, messages, offer), None)
            except PromptTooLongError:
                whole, fixed = (
                    len(each.text(self._world.prompts)) for each in (brief, replace(brief, evidence=(), history=()))
                )
                self._characters = fixed + int((whole - fixed) * _COMPACTED)
                if not self._may("compact"):
                    raise
            except StreamDroppedError:
                if not self._may("reconnect"):
                    raise
            except ToolsRefusedError:
                self._offering, offer = False, NO_TOOLS
                self.notices["The model's server refused the tools, so the model could call none."] = None

    async def _completed(self, draft: Reply, following: Sequence[Message]) -> Reply:
        """One that was cut off goes on from its last whole sentence."""
        while draft.cut_off and (kept := whole_sentences(draft.text)) and self._may("continue"):
            rest = (await self._request([*following, *self._reply_to(kept, "continue")], NO_TOOLS)).draft
            draft = Reply(kept) if declines(rest) else Reply(continued(kept, rest.text), rest.cut_off)
        return draft

    def _objection(self) -> AuditReport | None:
        """To a model that says there is no answer, while live data holds one."""
        live = Dossier(
            [each for item in self._broker.evidence if item.channel == "data" for each in statements_of(item)]
        )
        if (ignored := ignored_result(self._case, live, [])) is None or not self._may("insist"):
            return None
        self._world.reports.append(AuditReport.of([], [ignored]))
        return self._world.reports[-1]

    def _brief(self, following: Sequence[Message], offer: Offer) -> Brief:
        inquiry, plan, first = self._inquiry, self._plan, len(self._plan.calls)
        offered = {each.name for each in offer.tools}
        whole = Brief(
            inquiry.question,
            self._broker.evidence,
            inquiry.images if self._writer.sees_images else (),
            plan.instructions,
            plan.strategy if offer.tools else "direct",
            self._broker.missing,
            [each for at, each in enumerate(self._broker.outcomes) if at >= first or each.call.tool in offered],
            self._spent["round"],
            as_messages(self._world.recollection.exchanges, inquiry.question, self._world.prompts),
            following=following,
            offer=offer,
        )
        brief = trimmed(whole, self._world.prompts, self._characters, self._writer.tokens)
        if whole.evidence and not brief.evidence:
            raise PromptTooLongError(
                "The LLM has no room for any evidence. Enlarge its context, or shorten the question."
            )
        if list(brief.evidence) != list(whole.evidence):
            self.notices["The model was not shown all of the evidence, for want of room."] = None
        return brief

    def _reply_to(self, draft: str, template: str, **values: object) -> list[Message]:
        text = self._world.prompts.render(template, question=self._inquiry.question, no_answer=NO_ANSWER, **values)
        return [Message("assistant", draft or "(nothing)"), Message("user", text)]

    async def _audited(self, draft: Reply) -> AuditReport:
        return await self._world.audit(len(self._world.reports) + 1, draft, self._case)

    @property
    def _case(self) -> Case:
        return Case("", list(self._broker.evidence), self._inquiry.query, must_cite=True, now=self._inquiry.now)

    def _is_streaming(self) -> bool:
        """Nothing is released while a required tool has yet to be called."""
        return self._released is not None and not self._broker.missing

    def _may(self, what: str) -> bool:
        self._spent[what] += 1
        return self._spent[what] <= _BOUNDS[what]


def _is_asked_for(call: Call, tool: Declaration, question: str) -> bool:
    """Shown tools alone, a small model calls one whatever the question, and invents its arguments."""
    texts = [fold(each) for each in call.arguments.values() if isinstance(each, str)]
    related = not set(content_terms(question)).isdisjoint(content_terms(tool.description))
    return call.tool == tool.name and all(each in fold(question) for each in texts) and (bool(texts) or related)
