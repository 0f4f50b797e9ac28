"""The one object through which a turn reaches ids, the search and the models."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from app.finder import Finder
from app.pool import Pool
from app.quoting.quoter import Quoter, Source
from app.requests import AskRequest
from app.turn.journal import Journal
from audit.auditor import Auditor
from audit.report import AuditReport
from corpora.passages import Passage
from groundwell import Evidence, Principal
from inference.chat import ChatModel, Message, Reply

_PASSAGES_TO_QUOTE_FROM = 8


@dataclass(frozen=True, slots=True)
class Opening:
    turn_id: str
    trace_id: str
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
    llm: ChatModel | None
    llm_passages: int


class World:
    def __init__(self, parts: Parts, principal: Principal, journal: Journal) -> None:
        self._parts = parts
        self._principal = principal
        self._step = journal.step

    async def open(self, trace_id: str | None) -> Opening:
        async def begin() -> Opening:
            has_llm = self._parts.llm is not None
            return Opening(uuid.uuid4().hex, trace_id or uuid.uuid4().hex, has_llm)

        return await self._step("open", Opening, begin)

    async def gather(self, request: AskRequest) -> Gathered:
        async def search() -> Gathered:
            limit = self._parts.llm_passages if self._parts.llm else _PASSAGES_TO_QUOTE_FROM
            found = await self._parts.finder.find(request.search_for(self._principal, limit), request.rewrite)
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
        async def ask() -> Reply:
            assert self._parts.llm is not None
            return await self._parts.llm.reply(messages)

        return await self._step(f"draft.{attempt}", Reply, ask)

    async def audit(self, attempt: int, draft: Reply, evidence: Sequence[Evidence], question: str) -> AuditReport:
        def check() -> AuditReport:
            return self._parts.auditor.audit(draft.text, evidence, question, must_cite=True, cut_off=draft.cut_off)

        return await self._step(f"audit.{attempt}", AuditReport, lambda: self._parts.pool.run(check))


def _as_evidence(number: int, passage: Passage) -> Evidence:
    return Evidence(
        id=number,
        source=passage.document_id,
        title=passage.title,
        headings=passage.headings,
        version=passage.version,
        url=passage.url,
        as_of=datetime.fromtimestamp(int(passage.updated_at), UTC),
        text=passage.text,
        page=passage.page,
        rows=passage.rows,
        start=passage.start,
        end=passage.end,
        document_key=passage.document_key,
    )
