"""The one object through which a turn reaches the clock, ids, channels, tools and models."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

from app.plan.planner import Plan, Planner
from app.quoting.across import quote_across
from app.quoting.quoter import Quoter
from app.replies import Approval
from app.requests import AskRequest
from app.tools.catalogue import Catalogue
from app.tools.running import Outcome, run_call
from app.turn.drafter import Drafter, Writer
from app.turn.events import Released
from app.turn.gate import Attempt, Gate
from app.turn.journal import Journal
from audit.auditor import Audit, Auditor
from audit.case import Case
from audit.report import AuditReport
from groundwell import Call, Declaration, Evidence, Inquiry, Principal
from groundwell.pool import Pool
from inference.chat import Message, Offer, Reply
from inference.prompts import Prompts


@dataclass(frozen=True, slots=True)
class Opening:
    """`writer` is None where there is no LLM. `prompts` is the templates' version."""

    turn_id: str
    trace_id: str
    now: datetime
    writer: Writer | None
    prompts: str


@dataclass(frozen=True, slots=True)
class Quotation:
    """`text` is None where no evidence answers the question."""

    text: str | None


@dataclass(frozen=True, slots=True)
class Parts:
    """What all turns share."""

    pool: Pool
    planner: Planner
    catalogue: Catalogue
    quoter: Quoter
    auditor: Auditor
    drafter: Drafter | None
    prompts: Prompts
    approval_hours: float


class Suspended(Exception):  # noqa: N818 - it is no error.
    """The turn can go on only once its journal holds the decision on this."""

    def __init__(self, approval: Approval) -> None:
        self.approval = approval


def decision_step(approval_id: str) -> str:
    return f"decision.{approval_id}"


class World:
    """`reports` has the audit of each draft so far, and `used` each tool that was run or is waited for."""

    def __init__(self, parts: Parts, principal: Principal, journal: Journal) -> None:
        self._parts = parts
        self._step = journal.step
        self.journal = journal
        self.principal = principal
        self.prompts = parts.prompts
        self.reports: list[AuditReport] = []
        self.used: list[Declaration] = []

    async def open(self, trace_id: str | None) -> Opening:
        async def begin() -> Opening:
            writer = self._parts.drafter.writer if self._parts.drafter else None
            return Opening(
                uuid.uuid4().hex, trace_id or uuid.uuid4().hex, datetime.now(UTC), writer, self.prompts.version
            )

        return await self._step("open", Opening, begin)

    async def plan(self, request: AskRequest, inquiry: Inquiry, calls_tools: bool) -> Plan:
        return await self._step("plan", Plan, lambda: self._parts.planner.plan(request, inquiry, calls_tools))

    async def call(self, number: int, declared: Declaration, call: Call, inquiry: Inquiry) -> Outcome:
        async def run() -> Outcome:
            tool = (await self._parts.catalogue.open_to(self.principal, [call.tool])).tools.get(call.tool)
            if tool is None or tool.declaration != declared:
                return Outcome(call, "failed", error="It has been changed or removed since the question was asked.")
            return await run_call(tool, call, inquiry)

        self.used.append(declared)
        return await self._step(f"tool.{number}", Outcome, run)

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
                expires_at=datetime.now(UTC) + timedelta(hours=self._parts.approval_hours),
            )

        async def wait() -> bool:
            raise Suspended(approval)

        self.used.append(declared)
        approval = await self._step(f"approval.{number}", Approval, ask)
        return await self._step(decision_step(approval.id), bool, wait)

    async def quote(self, question: str, evidence: Sequence[Evidence], exact: Sequence[int], mixed: bool) -> Quotation:
        """`mixed`: other channels than the documents have a part in the question."""

        def choose() -> Quotation:
            quoter = self._parts.quoter
            return Quotation(
                quote_across(question, evidence, exact, quoter) if mixed else quoter.quote(question, evidence)
            )

        return await self._step("quote", Quotation, lambda: self._parts.pool.run(choose))

    async def draft(self, number: int, messages: Sequence[Message], offer: Offer) -> Reply:
        return await self._step(f"draft.{number}", Reply, lambda: self._drafter.draft(messages, offer))

    async def audit(self, number: int, draft: Reply, case: Case) -> AuditReport:
        drafted = replace(case, answer=draft.text, cut_off=draft.cut_off)
        self.reports.append(await self._step(f"audit.{number}", AuditReport, lambda: self._audit.check(drafted)))
        return self.reports[-1]

    async def draft_through_gate(
        self, number: int, messages: Sequence[Message], offer: Offer, case: Case, released: Released
    ) -> Attempt:
        """One step, since where the model is stopped depends on how fast it writes."""
        gated = await self._step(
            f"gate.{number}", Attempt, lambda: Gate(self._drafter, self._audit, case, released, offer).run(messages)
        )
        self.reports += [gated.report] if gated.report else []
        return gated

    @property
    def _drafter(self) -> Drafter:
        assert self._parts.drafter is not None
        return self._parts.drafter

    @cached_property
    def _audit(self) -> Audit:
        return self._parts.auditor.begin()
