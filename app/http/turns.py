"""The routes for stored turns and their traces."""

from typing import Annotated

from fastapi import APIRouter, Query

from app import archive
from app.http.callers import Caller, TurnReader
from app.replay import desk
from app.replay.cases import RegressionCase
from app.replay.replay import ReplayReport
from app.requests import Feedback, Promotion, TurnQuery
from app.service import Service


def turn_routes(service: Service) -> APIRouter:
    routes, read = APIRouter(tags=["Turns"]), service.read

    @routes.get("/v1/turns")
    async def list_turns(principal: TurnReader, query: Annotated[TurnQuery, Query()]) -> archive.TurnList:
        return await read(lambda held: archive.list_turns(held, principal, query))

    @routes.get("/v1/turns/{turn_id}")
    async def get_turn(principal: TurnReader, turn_id: str) -> archive.Turn:
        """With its evidence as it was, and each draft with its audit."""
        return await read(lambda held: archive.read_turn(held, principal, turn_id))

    @routes.get("/v1/traces/{trace_id}")
    async def get_trace(principal: TurnReader, trace_id: str) -> archive.StoredTrace:
        return await read(lambda held: archive.read_trace(held, principal, trace_id))

    @routes.post("/v1/traces/{trace_id}/cancel", status_code=204)
    async def cancel(principal: Caller, trace_id: str) -> None:
        """Stops the turn that is running, or waiting for approval, under that trace id."""
        await service.conductor.cancel(principal, trace_id)

    @routes.put("/v1/turns/{turn_id}/feedback", status_code=204)
    async def rate(principal: Caller, turn_id: str, body: Feedback) -> None:
        """Thumbs up or down, on a turn of the caller's own."""
        await service.pool.run(lambda: archive.keep_feedback(service.database, principal, turn_id, body))

    @routes.post("/v1/turns/{turn_id}/replay")
    async def replay(principal: TurnReader, turn_id: str) -> ReplayReport:
        """Runs it again from its record, with no network and no side effect."""
        return await desk.replay(service, await desk.recording_of(service, principal, turn_id))

    @routes.post("/v1/turns/{turn_id}/case")
    async def promote(principal: TurnReader, turn_id: str, body: Promotion) -> RegressionCase:
        """As a regression case, to be saved as a file."""
        return await desk.promote(service, principal, turn_id, body.include, body.tags, body.expect)

    return routes
