"""The one object through which a turn reaches ids, the search and the models."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from app.finder import Finder
from app.pool import Pool
from app.quoting.quoter import Quoter, Source
from app.requests import AskRequest
from app.turn.drafter import Drafter
from app.turn.events import Released
from app.turn.gate import Attempt, Gate
from app.turn.journal import Journal
from audit.auditor import Audit, Auditor
from audit.case import Case
from audit.report import AuditReport
from corpora.passages import Passage
from corpora.validity import MAX_AGE, day_of
from groundwell import Evidence, Principal
from inference.chat import Message, Reply

_PASSAGES_TO_QUOTE_FROM = 8


@dataclass(frozen=True, slots=True)
class Opening:
    turn_id: str
    trace_id: str
    now: datetime
    has_llm: bool


@dataclass(frozen=True, slots=True)
class Gathered:
    """Best first."""

    sources: list[Source]
    notice: str | None = None

    @property
    def evidence(self) -> list[Evidence]:
        return [source.evidence for source in self.sources]


@dataclass(frozen=True, slots=True)
class Quotation:
    """`text` is None where no evidence answers the question."""

    text: str | None


@dataclass(frozen=True, slots=True)
class Parts:
    """What all turns share."""

    pool: Pool
    finder: Finder
    quoter: Quoter
    auditor: Auditor
    drafter: Drafter | None
    llm_passages: int


class World:
    """`reports` has the audit of each draft so far."""

    def __init__(self, parts: Parts, principal: Principal, journal: Journal) -> None:
        self._parts = parts
        self._principal = principal
        self._step = journal.step
        self.reports: list[AuditReport] = []

    async def open(self, trace_id: str | None) -> Opening:
        async def begin() -> Opening:
            has_llm = self._parts.drafter is not None
            return Opening(uuid.uuid4().hex, trace_id or uuid.uuid4().hex, datetime.now(UTC), has_llm)

        return await self._step("open", Opening, begin)

    async def gather(self, request: AskRequest, now: datetime) -> Gathered:
        async def search() -> Gathered:
            limit = self._parts.llm_passages if self._parts.drafter else _PASSAGES_TO_QUOTE_FROM
            found = await self._parts.finder.find(request.search_for(self._principal, now, limit), request.rewrite)
            sources = [
                Source(_as_evidence(number, match.passage), match.score, match.passage.language)
                for number, match in enumerate(found.matches, start=1)
            ]
            return Gathered(sources, found.notice)

        return await self._step("gather", Gathered, search)

    async def quote(self, question: str, gathered: Gathered) -> Quotation:
        def choose() -> Quotation:
            return Quotation(self._parts.quoter.quote(question, gathered.sources))

        return await self._step("quote", Quotation, lambda: self._parts.pool.run(choose))

    async def draft(self, attempt: int, messages: Sequence[Message]) -> Reply:
        return await self._step(f"draft.{attempt}", Reply, lambda: self._drafter.draft(messages))

    async def audit(self, attempt: int, draft: Reply, case: Case) -> AuditReport:
        drafted = replace(case, answer=draft.text, cut_off=draft.cut_off)
        self.reports.append(await self._step(f"audit.{attempt}", AuditReport, lambda: self._audit.check(drafted)))
        return self.reports[-1]

    async def draft_through_gate(
        self, attempt: int, messages: Sequence[Message], case: Case, released: Released
    ) -> Attempt:
        """One step, since where the model is stopped depends on how fast it writes."""
        gated = await self._step(
            f"gate.{attempt}", Attempt, lambda: Gate(self._drafter, self._audit, case, released).run(messages)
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


def _as_evidence(number: int, passage: Passage) -> Evidence:
    day = day_of(passage.metadata["as_of"]) if "as_of" in passage.metadata else None
    return Evidence(
        id=number,
        source=passage.document_id,
        title=passage.title,
        headings=passage.headings,
        version=passage.version,
        url=passage.url,
        as_of=datetime.fromisoformat(f"{day}T00:00Z") if day else datetime.fromtimestamp(int(passage.updated_at), UTC),
        max_age_days=passage.metadata.get(MAX_AGE),
        text=passage.text,
        page=passage.page,
        rows=passage.rows,
        start=passage.start,
        end=passage.end,
        document_key=passage.document_key,
    )
