"""The one object through which a turn reaches the clock, ids, its session, channels, tools and models."""

import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from app.plan.planner import Plan
from app.quoting.across import quote_across
from app.replies import Approval, Failure
from app.requests import AskRequest
from app.sessions.history import Recollection, recollection_of
from app.tools.running import Outcome, run_call
from app.turn.drafter import Drafter, Writer
from app.turn.events import Released
from app.turn.gate import Attempt, Gate
from app.turn.journal import Journal
from app.turn.machine import Machine, actor_of, state_of
from app.turn.parts import Outside, Parts, Setup
from audit.auditor import Audit
from audit.case import Case
from audit.report import AuditReport
from groundwell import Call, Declaration, Evidence, GroundwellError, Inquiry, Principal
from groundwell.errors import ToolError
from groundwell.tracing import code_of, span
from inference.chat import ChatModel, Message, Offer, Reply

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Opening:
    """`writer` is None where there is no LLM."""

    turn_id: str
    trace_id: str
    now: datetime
    writer: Writer | None
    resolves: bool
    setup: Setup


class Suspended(BaseException):
    """The turn can go on only once its journal holds the decision on this. It is no error."""

    def __init__(self, approval: Approval) -> None:
        self.approval = approval


def decision_step(approval_id: str) -> str:
    return f"decision.{approval_id}"


class World:
    """`reports` has the audit of each draft so far, `used` each tool that was run or is waited for, and `evidence`
    all that those gave.
    """

    def __init__(self, parts: Parts, principal: Principal, journal: Journal) -> None:
        self._parts = parts
        self._machine = Machine()
        self._blamed: dict[str, str] = {}
        self.journal = journal
        self.is_resumed = bool(journal.steps)
        self.principal = principal
        self.prompts = parts.prompts
        self.opening: Opening | None = None
        self.recollection = Recollection()
        self.query = ""
        self.reports: list[AuditReport] = []
        self.used: list[Declaration] = []
        self.evidence: list[Evidence] = []

    def failure(self, error: Exception) -> Failure:
        """An error that no step raised is our own code's."""
        step = self._blamed.get(code_of(error))
        message = str(error) if isinstance(error, GroundwellError) else "The log has the cause."
        actor = actor_of(step) if step and isinstance(error, GroundwellError) else "code"
        return Failure(code=code_of(error), message=message, actor=actor, step=step or self._machine.step)

    async def open(self, trace_id: str) -> Opening:
        async def begin() -> Opening:
            writer = self._outside.drafter.writer if self._outside.drafter else None
            resolves = self._outside.resolver is not None
            return Opening(uuid.uuid4().hex, trace_id, datetime.now(UTC), writer, resolves, self._parts.setup)

        self.opening = await self._step("open", Opening, begin)
        return self.opening

    async def recall(self, request: AskRequest, sees_private: bool) -> Recollection:
        async def read() -> Recollection:
            if (session := request.session_id) is None:
                return (
                    await self._parts.pool.run(lambda: recollection_of(request.history, request.question))
                    if request.history
                    else Recollection()
                )
            return await self._parts.pool.run(
                lambda: self._outside.sessions.recall(
                    self.principal, session, request.snapshot_id, request.question, sees_private
                )
            )

        self.recollection = await self._step("recall", Recollection, read)
        return self.recollection

    async def resolve(self, question: str) -> str:
        async def ask() -> str:
            assert self._outside.resolver
            return await self._outside.resolver.standalone(question, self.recollection.exchanges)

        return await self._step("resolve", str, ask)

    async def plan(self, request: AskRequest, inquiry: Inquiry, calls_tools: bool) -> Plan:
        async def make() -> Plan:
            return await self._outside.planner.plan(request, await self._with_attachments(inquiry), calls_tools)

        return await self._step("plan", Plan, make, (inquiry.query, inquiry.search.context))

    async def call(self, number: int, declared: Declaration, call: Call, inquiry: Inquiry) -> Outcome:
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.tool}

        async def run() -> Outcome:
            with span(f"execute_tool {call.tool}", "tool", attributes | {"groundwell.step": step}) as traced:
                traced.content["gen_ai.tool.call.arguments"] = call.arguments
                outcome = await self._run_tool(declared, call, await self._with_attachments(inquiry))
                traced.content["gen_ai.tool.call.result"] = outcome.error or [
                    each.text for each in outcome.result.evidence
                ]
                traced.attributes["groundwell.evidence"] = len(outcome.result.evidence)
                traced.error = outcome.code
            return outcome

        self.used.append(declared)
        self._machine.enter(step := f"tool.{number}")
        outcome = await self.journal.step(step, Outcome, run, call)
        self.evidence += outcome.result.evidence
        self._blamed.setdefault(outcome.code or "", step)
        return outcome

    async def is_approved(self, number: int, declared: Declaration, call: Call, reason: str) -> bool:
        """Raises `Suspended` until a person has decided."""

        async def ask() -> Approval:
            return Approval(
                id=uuid.uuid4().hex,
                tool=call.tool,
                description=declared.description,
                arguments=call.arguments,
                reason=reason,
                approvers=declared.approvers,
                expires_at=datetime.now(UTC) + timedelta(hours=self._outside.approval_hours),
            )

        async def wait() -> bool:
            raise Suspended(approval)

        self.used.append(declared)
        approval = await self._step(f"approval.{number}", Approval, ask, call)
        return await self._step(decision_step(approval.id), bool, wait)

    async def quote(self, question: str, evidence: Sequence[Evidence], exact: Sequence[int], mixed: bool) -> str:
        """Empty where no evidence answers. `mixed`: other channels than the documents have a part in the question."""

        def choose() -> str:
            quoter = self._parts.quoter
            return (
                quote_across(question, evidence, exact, quoter) if mixed else quoter.quote(question, evidence)
            ) or ""

        return await self._step("quote", str, lambda: self._parts.pool.run(choose))

    async def draft(self, number: int, messages: Sequence[Message], offer: Offer) -> Reply:
        return await self._step(
            f"draft.{number}", Reply, lambda: self._drafter.draft(messages, offer), _asked(messages, offer)
        )

    async def audit(self, number: int, draft: Reply, case: Case) -> AuditReport:
        async def check() -> Attempt:
            return Attempt(draft, await self._audit.check(replace(case, answer=draft.text, cut_off=draft.cut_off)))

        report = (await self._step(f"audit.{number}", Attempt, check)).report
        assert report
        self.reports.append(report)
        return report

    async def draft_through_gate(
        self, number: int, messages: Sequence[Message], offer: Offer, case: Case, released: Released
    ) -> Attempt:
        """One step, since where the model is stopped depends on how fast it writes."""

        def run() -> Awaitable[Attempt]:
            return Gate(self._drafter, self._audit, case, released, offer).run(messages)

        gated = await self._step(f"gate.{number}", Attempt, run, _asked(messages, offer))
        self.reports += [gated.report] if gated.report else []
        return gated

    async def salvage(self, released: Released) -> Attempt:
        """What had passed the audit and been released when the model failed."""

        async def keep() -> Attempt:
            return Attempt(Reply(released.text), released.report)

        return await self._step("salvage", Attempt, keep)

    async def _step(self, name: str, kind: type[T], run: Callable[[], Awaitable[T]], given: object = None) -> T:
        async def traced() -> T:
            with span(state_of(name), actor_of(name), {"groundwell.step": name}):
                return await run()

        self._machine.enter(name)
        try:
            return await self.journal.step(name, kind, traced, given)
        except Exception as error:
            self._blamed[code_of(error)] = name
            raise

    async def _run_tool(self, declared: Declaration, call: Call, inquiry: Inquiry) -> Outcome:
        tool = (await self._outside.catalogue.open_to(self.principal, [call.tool])).tools.get(call.tool)
        if tool is None or tool.declaration != declared:
            error = "It has been changed or removed since the question was asked."
            return Outcome(call, "failed", error=error, code=ToolError.code)
        return await run_call(tool, call, inquiry)

    async def _with_attachments(self, inquiry: Inquiry) -> Inquiry:
        """They are too long for the journal, and never change, so it holds only their keys."""
        if not (keys := self.recollection.attachments):
            return inquiry
        return replace(inquiry, attachments=await self._parts.pool.run(lambda: self._outside.sessions.texts(keys)))

    @property
    def _outside(self) -> Outside:
        assert self._parts.outside is not None
        return self._parts.outside

    @property
    def _drafter(self) -> Drafter:
        assert self._outside.drafter is not None
        return self._outside.drafter

    @cached_property
    def _audit(self) -> Audit:
        def ask(llm: ChatModel, messages: Sequence[Message], shape: type[BaseModel]) -> Awaitable[Reply]:
            return self.journal.judge(self._machine.step, llm, messages, shape)

        return self._parts.auditor.begin(through=ask)


def _asked(messages: Sequence[Message], offer: Offer) -> object:
    """Without the images, which are not kept."""
    return [(each.role, each.text) for each in messages], [each.name for each in offer.tools], offer.forced
