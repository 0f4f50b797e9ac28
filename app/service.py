"""Builds the parts from the settings and wires them. Every front calls through it."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import TypeVar

from sqlalchemy import Connection

from app.access.callers import Callers
from app.access.keys import Keys
from app.approvals import Approvals
from app.audit_request import AuditRequest
from app.erasure import Eraser
from app.indexing import Indexer
from app.jobs.jobs import Jobs
from app.jobs.steps import Steps
from app.jobs.upkeep import Upkeep
from app.library import Library
from app.models import build_chat_model, build_models
from app.plan.planner import Planner
from app.plan.routing import Router
from app.quoting.quoter import Quoter
from app.replies import Answer, Hit, SearchResult, ToolInfo, ToolList
from app.reporting.turns import report_on_turns
from app.requests import AskRequest, ReportRequest, SearchRequest
from app.sessions.follow_up import Resolver
from app.sessions.store import Sessions
from app.settings import Settings
from app.tier import open_tier
from app.tools.catalogue import Catalogue
from app.tools.policy import ruling
from app.tools.wiring import build_catalogue
from app.traces import Tracing
from app.turn.conductor import Conductor, mark_of
from app.turn.drafter import Drafter, Writer
from app.turn.events import Listener, unheard
from app.turn.parts import Outside, Parts, Setup
from app.turn.records import Records
from audit.auditor import Auditor
from audit.report import AuditReport
from audit.reports.model import GroundingReport
from corpora.collections import every_collection, languages_of, main_languages
from corpora.scope import Scope
from groundwell import Principal
from groundwell.errors import ForbiddenError
from groundwell.pool import Pool
from groundwell.text.language import language_of
from groundwell.tracing import Trace
from inference.chat import ChatModel
from inference.models import Models
from inference.prompts import Prompts, Sources
from retrieval.channels.memory.store import Memories, Memory
from retrieval.finder import Finder
from retrieval.search import Query, Searcher

T = TypeVar("T")


class Service:
    """Safe to share between threads. `llm` and `models` replace those that the settings name."""

    def __init__(self, settings: Settings, llm: ChatModel | None = None, models: Models | None = None) -> None:
        self.settings = settings
        self._llm = llm
        self.models = models or build_models(settings)
        self.tier = open_tier(settings)
        self.database = self.tier.database
        self.pool = Pool()
        self._searcher = Searcher(self.database, self.models, settings.retrieval, self.tier.indexes)
        self.prompts = Prompts(Sources.read(settings.prompts.folder))
        self._finder = Finder(self.pool, self._searcher, settings.retrieval, lambda: self.llm, self.prompts)
        self.memories = Memories(self.database, self.models)
        self.approvals = Approvals(self.database)
        self.keys = Keys(self.database)
        self.callers = Callers(self.keys, settings.access)
        steps = Steps(self.database, self.tier.queue)
        self.indexer = Indexer(self.database, self.models, self._searcher, steps, settings.reading)
        self.library = Library(self.indexer)
        self.jobs = Jobs(self.indexer)
        self.upkeep = Upkeep(self.indexer)
        self.sessions = Sessions(self.database, settings.sessions.branching)
        self.eraser = Eraser(self.indexer, settings.sessions.retention_days)
        self.tracing = Tracing(settings.traces)
        records = Records(self.database, self.sessions)
        self.conductor = Conductor(
            lambda: self.turn_parts,
            self.database,
            self.pool,
            records,
            self.approvals,
            self.tracing,
            self.tier.stop_elsewhere,
        )

    @cached_property
    def llm(self) -> ChatModel | None:
        """Built on first use, so that indexing never imports an LLM's client."""
        return build_chat_model(self.settings.llm, self._llm)

    @cached_property
    def judge(self) -> ChatModel | None:
        """The drafter also judges, unless the settings name another model."""
        return build_chat_model(self.settings.judge) or self.llm

    @cached_property
    def auditor(self) -> Auditor:
        options = self.settings.audit
        judge = None if options.mode == "local" else self.judge
        return Auditor(self.models, options, judge, self.pool.run, self.prompts)

    @cached_property
    def catalogue(self) -> Catalogue:
        return build_catalogue(self.settings, self._finder, self.memories, self.models, self.pool)

    @cached_property
    def router(self) -> Router:
        return Router(self.settings.skills, self.models, self.pool, self.llm, self.prompts)

    @cached_property
    def turn_parts(self) -> Parts:
        settings, named = self.settings, self.settings.llm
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
        resolves = self.llm and settings.retrieval.rewrite
        outside = Outside(
            self.sessions,
            Planner(self.catalogue, self.router, self.database, self.pool, bars_private),
            self.catalogue,
            Drafter(self.llm, writer, named.reasons_inline) if self.llm else None,
            Resolver(self.llm, self.prompts, settings.retrieval.rewrite_timeout) if self.llm and resolves else None,
            settings.tools.approval_hours,
        )
        judges = settings.audit.mode != "local" and self.judge
        setup = Setup(
            version("groundwell"),
            self.prompts.version,
            settings.audit.mode,
            settings.audit.strictness,
            str(settings.audit.calibration) if settings.audit.calibration else None,
            settings.judge.model or writer.model if judges else None,
            self.models.english,
            self.models.multilingual,
        )
        return Parts(setup, self.pool, self.prompts, Quoter(self.models), self.auditor, outside)

    async def search(self, request: SearchRequest, principal: Principal) -> SearchResult:
        found = await self._finder.find(request.search_for(principal), request.rewrite)
        return SearchResult(hits=list(map(Hit.of, found.matches)), notice=found.notice)

    async def ask(
        self, request: AskRequest, principal: Principal, trace: Trace | None = None, listener: Listener = unheard
    ) -> Answer:
        return await self.conductor.ask(request, principal, trace or Trace(), listener)

    async def decide(self, approval_id: str, approved: bool, principal: Principal) -> Answer:
        return await self.conductor.decide(approval_id, approved, principal)

    async def read(self, reader: Callable[[Connection], T]) -> T:
        """One consistent view of the database, off the event loop."""

        def run() -> T:
            with self.database.read() as connection:
                return reader(connection)

        return await self.pool.run(run)

    async def delete_session(self, principal: Principal, session_id: str) -> None:
        """Its turns that are under way are stopped first, so that none leaves text behind."""
        await self.conductor.stop(mark_of(principal.tenant, principal.named_owner, session_id=session_id))
        await self.pool.run(lambda: self.eraser.session(principal, session_id))

    async def erase_user(self, tenant: str, user: str) -> int:
        await self.conductor.stop(mark_of(tenant, Principal(tenant, user).owner))
        return await self.pool.run(lambda: self.eraser.user(tenant, user))

    def delete_document(self, principal: Principal, collection: str, document_id: str, *, purge: bool) -> None:
        (self.eraser.document if purge else self.library.delete)(principal, collection, document_id)

    async def tools(self, principal: Principal) -> ToolList:
        listing, channels = await self.catalogue.open_to(principal), self.catalogue.channel_of
        tools = [
            ToolInfo(**asdict(each.declaration), channel=channels.get(name), verdict=ruling(each.declaration).verdict)
            for name, each in listing.tools.items()
        ]
        skills = {name: each.description for name, each in self.router.open_to(principal).items()}
        return ToolList(tools=tools, skills=skills, down=listing.down)

    def remember(self, text: str, principal: Principal) -> Memory:
        """What is already stored can be listed and erased even while the channel is off."""
        if not self.settings.memory.enabled or self.settings.memory.plugin:
            raise ForbiddenError("The built-in memory is switched off.")
        return self.memories.write(principal, text)

    async def audit(self, request: AuditRequest) -> AuditReport:
        return await self.auditor.begin(request.strictness).check(request.case())

    def report(self, request: ReportRequest, principal: Principal) -> GroundingReport:
        with self.database.read() as connection:
            return report_on_turns(connection, principal, request)

    def warm_up(self, *, load: bool = True) -> None:
        """Loads what questions to any collection will need. Without `load`, only makes those models known."""
        with self.database.read() as connection:
            held = [(each, languages_of(connection, each)) for each in every_collection(connection)]
        for collection, languages in held:
            if collection.encoder:
                self.models.encoder(collection.encoder)
            if load:
                scope = Scope(Principal(collection.tenant), day=datetime.now(UTC).date())
                self._searcher.search(Query(scope, collection.name, "ready"))
            for language in main_languages(languages):
                reader = (self.models.verifier if self.llm else self.models.reranker)([language])
                if load:
                    reader.relevance("ready", ["ready"])
        if load:
            language_of("the first text to be classified loads the classifier")

    def close(self) -> None:
        if "catalogue" in vars(self):
            self.catalogue.close()
        self.callers.close()
        self.tracing.close()
        self.indexer.steps.close()
        self.upkeep.close()
        self.pool.close()
        self._searcher.close()
        self.tier.close()
