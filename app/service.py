"""Builds the parts from the settings and wires them. Every front calls through it."""

from datetime import UTC, datetime
from functools import cached_property

from app.finder import Finder
from app.indexing import Indexer
from app.jobs import Jobs
from app.library import Library
from app.pool import Pool
from app.quoting.quoter import Quoter
from app.replies import Answer, Hit, SearchResult
from app.reporting.turns import report_on_turns
from app.requests import AskRequest, AuditRequest, ReportRequest, SearchRequest
from app.settings import ChatSettings, Settings
from app.turn.drafter import Drafter
from app.turn.events import Listener, RetractEvent
from app.turn.journal import Journal
from app.turn.records import commit_turn
from app.turn.run import run_turn
from app.turn.world import Parts, World
from audit.auditor import Auditor
from audit.report import AuditReport
from audit.reports.model import GroundingReport
from corpora.collections import all_collections, languages_of, main_languages
from corpora.scope import Scope
from groundwell import Principal
from groundwell.storage.database import Database
from groundwell.text.language import language_of
from inference.chat import ChatModel
from inference.encoders import Prefixes
from inference.models import Models, ModelSet
from retrieval.search import Query, Searcher


class Service:
    """Safe to share between threads. `llm` and `models` replace those that the settings name."""

    def __init__(self, settings: Settings, llm: ChatModel | None = None, models: Models | None = None) -> None:
        self._settings = settings
        self._llm = llm
        self.models = models or build_models(settings)
        self.database = Database(settings.home)
        self.pool = Pool()
        self._searcher = Searcher(self.database, self.models, settings.home, settings.retrieval)
        self._finder = Finder(self.pool, self._searcher, settings.retrieval, lambda: self.llm)
        self.indexer = Indexer(self.database, self.models, self._searcher, settings.home, settings.reading)
        self.library = Library(self.indexer)
        self.jobs = Jobs(self.indexer)

    @cached_property
    def llm(self) -> ChatModel | None:
        """Built on first use, so that indexing never imports an LLM's client."""
        return self._llm or _chat_model(self._settings.llm)

    @cached_property
    def auditor(self) -> Auditor:
        """The drafter also judges, unless the settings name another model."""
        options = self._settings.audit
        judge = None if options.mode == "local" else _chat_model(self._settings.judge) or self.llm
        return Auditor(self.models, options, judge, self.pool.run)

    @cached_property
    def turn_parts(self) -> Parts:
        named = self._settings.llm
        drafter = Drafter(self.llm, named.reasons_inline) if self.llm else None
        return Parts(self.pool, self._finder, Quoter(self.models), self.auditor, drafter, named.passages)

    async def search(self, request: SearchRequest, principal: Principal) -> SearchResult:
        found = await self._finder.find(request.search_for(principal), request.rewrite)
        return SearchResult(hits=list(map(Hit.of, found.matches)), notice=found.notice)

    async def ask(
        self,
        request: AskRequest,
        principal: Principal,
        trace_id: str | None = None,
        listener: Listener = lambda _: None,
    ) -> Answer:
        journal = Journal()
        world = World(self.turn_parts, principal, journal)
        answer = await run_turn(request, world, trace_id, listener)
        try:
            await self.pool.run(lambda: commit_turn(self.database, principal, request, journal, world.reports, answer))
        except Exception:
            listener(RetractEvent())
            raise
        return answer

    async def audit(self, request: AuditRequest) -> AuditReport:
        return await self.auditor.begin(request.strictness).check(request.case())

    def report(self, request: ReportRequest, principal: Principal) -> GroundingReport:
        with self.database.read() as connection:
            return report_on_turns(connection, principal, request)

    def warm_up(self, principal: Principal) -> None:
        """Loads what questions to the tenant's collections will need."""
        with self.database.read() as connection:
            held = {each.name: languages_of(connection, each) for each in all_collections(connection, principal.tenant)}
        for name, languages in held.items():
            self._searcher.search(Query(Scope(principal, day=datetime.now(UTC).date()), name, "ready"))
            for language in main_languages(languages):
                if self.llm:
                    self.models.verifier([language]).inference([("ready", "ready")])
                else:
                    self.models.reranker([language]).relevance("ready", ["ready"])
        language_of("the first text to be classified loads the classifier")

    def close(self) -> None:
        self.jobs.close()
        self.pool.close()
        self._searcher.close()
        self.database.close()


def build_models(settings: Settings) -> Models:
    named = settings.models
    english = ModelSet(named.encoder, named.reranker, named.verifier)
    others = ModelSet(named.multilingual_encoder, named.multilingual_reranker, named.multilingual_verifier)
    prefixes = {name: Prefixes(each.query, each.passage) for name, each in named.prefixes.items()}
    return Models(english, others, named.cache.expanduser(), named.device, settings.embeddings, prefixes)


def _chat_model(settings: ChatSettings) -> ChatModel | None:
    if settings.model is None:
        return None
    from inference.providers import ProviderChatModel

    return ProviderChatModel(
        settings.model,
        str(settings.base_url) if settings.base_url else None,
        settings.api_key.get_secret_value() if settings.api_key else None,
        settings.max_tokens,
        settings.timeout,
    )
