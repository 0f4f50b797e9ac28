"""The routes."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse

from app.audit_request import AuditRequest
from app.http.admission import Admission
from app.http.callers import Caller, TurnReader
from app.http.console import console_routes
from app.http.conversations import conversation_routes
from app.http.gate import Gate
from app.http.library import library_routes
from app.http.metrics import Metrics
from app.http.openapi import describe
from app.http.oversight import oversight_routes
from app.http.problems import answer_errors_as_problems, problem
from app.http.protocols import protocol_routes
from app.http.streaming import stream_turn, while_connected
from app.http.tools import tool_routes
from app.http.turns import turn_routes
from app.readiness import Readiness
from app.replies import Answer, SearchResult
from app.requests import AskRequest, ReportRequest, SearchRequest
from app.service import Service
from audit.report import AuditReport
from audit.reports.formats import FORMATS, FormatName
from audit.reports.model import GroundingReport
from groundwell.errors import UnavailableError

_SWEEP_SECONDS = 3600


class ReportQuery(ReportRequest, frozen=True):
    format: FormatName = "json"


def create_api(service: Service, readiness: Readiness) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        readiness.start()
        service.jobs.resume()
        sweeping = asyncio.create_task(_sweep(service))
        async with service.tier.hearing_stops(service.conductor.stop_here):
            yield
        sweeping.cancel()
        readiness.close()

    # The stock documentation pages load scripts from a CDN, so the console has its own.
    api = FastAPI(title="Groundwell", version=version("groundwell"), docs_url=None, redoc_url=None, lifespan=lifespan)
    api.state.service = service
    metrics = Metrics(admission := Admission(service.settings.server))
    service.tracing.observers.append(metrics.count_turn)
    api.add_middleware(Gate, service=service, admission=admission, metrics=metrics)
    answer_errors_as_problems(api)
    describe(api)

    @api.get("/healthz", tags=["Service"])
    async def alive() -> dict[str, str]:
        """The process is up."""
        return {"status": "alive"}

    @api.get("/readyz", tags=["Service"])
    async def ready() -> JSONResponse:
        """The indexes and models that the collections need are loaded. If not, `state` says what it is at."""
        standing = readiness.now()
        if standing.state == "ready":
            return JSONResponse({"status": "ready", "state": "ready"})
        return problem(503, standing.code or UnavailableError.code, standing.detail, state=standing.state)

    @api.post("/v1/search", tags=["Answers"])
    async def search(body: SearchRequest, principal: Caller) -> SearchResult:
        """The passages that best match a query."""
        return await service.search(body, principal)

    @api.post("/v1/ask", response_model=Answer, tags=["Answers"])
    async def ask(body: AskRequest, request: Request, principal: Caller) -> Answer | Response:
        """A cited answer that has passed its audit, or the reason that there is none. With `stream`, as events."""
        answer = partial(service.ask, body, principal, request.state.trace)
        return await (stream_turn(request, answer) if body.stream else while_connected(request, answer()))

    @api.post("/v1/audit", tags=["Answers"])
    async def audit(body: AuditRequest) -> AuditReport:
        """Checks any answer against its evidence, claim by claim."""
        return await service.audit(body)

    @api.get("/v1/reports", response_model=GroundingReport, tags=["Turns"])
    async def reports(principal: TurnReader, query: Annotated[ReportQuery, Query()]) -> Response:
        """Rates, unanswered questions and outdated answers for a period."""
        write, media_type = FORMATS[query.format]
        return Response(await service.pool.run(lambda: write(service.report(query, principal))), media_type=media_type)

    for routes in (library_routes, conversation_routes, turn_routes, tool_routes, protocol_routes, console_routes):
        api.include_router(routes(service))
    api.include_router(oversight_routes(service, metrics))
    return api


async def _sweep(service: Service) -> None:
    while True:
        try:
            await service.pool.run(service.eraser.expired)
            await service.pool.run(service.jobs.drop_abandoned)
        except UnavailableError as error:
            logging.getLogger("groundwell.http").warning("Expired turns are not yet erased. %s", error)
        await asyncio.sleep(_SWEEP_SECONDS)
