"""Builds the parts from the settings and wires them. Every front calls through it."""

from dataclasses import asdict
from datetime import UTC, datetime
from functools import cached_property

from app.access.callers import Callers
from app.access.keys import Keys
from app.approvals import Approvals
from app.indexing import Indexer
from app.jobs import Jobs
from app.library import Library
from app.plan.planner import Planner
from app.plan.routing import Router
from app.quoting.quoter import Quoter
from app.replies import Answer, Hit, SearchResult, ToolInfo, ToolList
from app.reporting.turns import report_on_turns
from app.requests import AskRequest, AuditRequest, ReportRequest, SearchRequest
from app.settings import ChatSettings, Settings
from app.tools.catalogue import Catalogue
from app.tools.policy import ruling
from app.tools.wiring import build_catalogue
from app.turn.drafter import Drafter, Writer
from app.turn.events import Listener, RetractEvent
from app.turn.journal import Journal
from app.turn.records import store_turn
from app.turn.run import run_turn
from app.turn.wording import Wording
from app.turn.world import Parts, World
from audit.auditor import Auditor
from audit.report import AuditReport
from audit.reports.model import GroundingReport
from corpora.collections import all_collections, languages_of, main_languages
from corpora.scope import Scope
from groundwell import Principal
from groundwell.errors import ForbiddenError
from groundwell.pool import Pool
from groundwell.storage.database import Database
from groundwell.text.language import language_of
from inference.chat import ChatModel
from inference.encoders import Prefixes
from inference.models import Models, ModelSet
from inference.prompts import Prompts
from retrieval.channels.memory.store import Memories, Memory
from retrieval.finder import Finder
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
        self.prompts = Prompts(settings.prompts.folder)
        self._finder = Finder(self.pool, self._searcher, settings.retrieval, lambda: self.llm, self.prompts)
        self.memories = Memories(self.database, self.models)
        self.approvals = Approvals(self.database)
        self.keys = Keys(self.database)
        self.callers = Callers(self.keys, settings.access)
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
        return Auditor(self.models, options, judge, self.pool.run, self.prompts)

    @cached_property
    def catalogue(self) -> Catalogue:
        return build_catalogue(self._settings, self._finder, self.memories, self.models, self.pool)

    @cached_property
    def _router(self) -> Router:
        return Router(self._settings.skills, self.models, self.pool, self.llm, self.prompts)

    @cached_property
    def turn_parts(self) -> Parts:
        settings, named = self._settings, self._settings.llm
        bars_private = not settings.tools.private_to_remote and (named.is_remote or settings.judge.is_remote)
        writer = Writer(
            named.model or "",
            named.tools,
            named.vision and not bars_private,
            not bars_private,
            named.passages,
            settings.prompts.max_characters,
            named.context_tokens - named.max_tokens,
        )
        return Parts(
            self.pool,
            Planner(self.catalogue, self._router, self.database, self.pool, bars_private),
            self.catalogue,
            Quoter(self.models),
            self.auditor,
            Drafter(self.llm, writer, named.reasons_inline) if self.llm else None,
            self.prompts,
            settings.tools.approval_hours,
        )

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
        return await self._run(request, World(self.turn_parts, principal, Journal()), trace_id, listener)

    async def decide(self, approval_id: str, approved: bool, principal: Principal) -> Answer:
        """Finishes the turn that waited. Its reply is only for the person who asked."""
        parts = self.turn_parts
        writer = parts.drafter.writer if parts.drafter else None
        turn = await self.pool.run(lambda: self.approvals.start(principal, approval_id, approved, writer))
        try:
            answer = await self._run(turn.request, World(parts, turn.principal, turn.journal), None, lambda _: None)
        except Exception:
            await self.pool.run(lambda: self.approvals.interrupt(approval_id, turn.journal))
            raise
        if await self.pool.run(lambda: self.approvals.finish(principal, approval_id)):
            return answer
        message = Wording(turn.request.question, turn.request.locale)("decided")
        return Answer(turn_id=answer.turn_id, trace_id=answer.trace_id, status="acknowledged", message=message)

    async def _run(self, request: AskRequest, world: World, trace_id: str | None, listener: Listener) -> Answer:
        answer = await run_turn(request, world, trace_id, listener)
        try:
            await self.pool.run(lambda: store_turn(self.database, request, world, answer))
        except Exception:
            listener(RetractEvent())
            raise
        return answer

    async def tools(self, principal: Principal) -> ToolList:
        listing, channels = await self.catalogue.open_to(principal), self.catalogue.channel_of
        tools = [
            ToolInfo(**asdict(each.declaration), channel=channels.get(name), verdict=ruling(each.declaration).verdict)
            for name, each in listing.tools.items()
        ]
        skills = {name: each.description for name, each in self._router.open_to(principal).items()}
        return ToolList(tools=tools, skills=skills, down=listing.down)

    def remember(self, text: str, principal: Principal) -> Memory:
        """What is already stored can be listed and erased even while the channel is off."""
        if not self._settings.memory.enabled or self._settings.memory.plugin:
            raise ForbiddenError("The built-in memory is switched off.")
        return self.memories.write(principal, text)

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
        if "catalogue" in vars(self):
            self.catalogue.close()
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
