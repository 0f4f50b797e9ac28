"""The routes for auditors and admins."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from app import workbench
from app.access.callers import ANONYMOUS
from app.access.keys import Key
from app.access.log import Access, accesses
from app.http.callers import Admin, Overseer, put_on_record
from app.http.metrics import Metrics
from app.http.streaming import while_connected
from app.regression.page import as_html
from app.regression.runs import Dashboard, dashboard_of, datasets_of, runs_of
from app.requests import ToolRun
from app.service import Service
from app.tools.running import Outcome
from groundwell.errors import ForbiddenError, NotFoundError


class KeyList(BaseModel):
    keys: list[Key]


class AccessList(BaseModel):
    accesses: list[Access]


class StepList(BaseModel):
    steps: list[workbench.StepInfo]


class DatasetList(BaseModel):
    datasets: list[str]


def oversight_routes(service: Service, metrics: Metrics) -> APIRouter:
    routes, run = APIRouter(tags=["Oversight"]), service.pool.run

    @routes.get("/v1/keys")
    async def list_keys(principal: Admin) -> KeyList:
        """The tenant's. Keys are made only on the command line, or an admin could give themselves any group."""
        return KeyList(keys=await run(lambda: service.keys.all(principal.tenant)))

    @routes.delete("/v1/keys/{key_id}", status_code=204)
    async def revoke_key(principal: Admin, key_id: str, request: Request) -> None:
        await put_on_record(request)
        await run(lambda: service.keys.revoke(principal.tenant, key_id))

    @routes.get("/v1/access-log")
    async def access_log(
        principal: Overseer,
        before: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> AccessList:
        """What auditors have read and admins have run, the newest first."""
        return AccessList(accesses=await service.read(lambda held: accesses(held, principal.tenant, before, limit)))

    @routes.post("/v1/tools/{name}")
    async def run_tool(principal: Admin, name: str, body: ToolRun, request: Request) -> Outcome:
        """Runs one tool. Closing the connection cancels it."""
        await put_on_record(request)
        return await while_connected(request, workbench.run_tool(service, principal, name, body))

    @routes.get("/v1/steps")
    async def list_steps(principal: Admin) -> StepList:
        return StepList(steps=workbench.steps())

    @routes.post("/v1/steps/{name}")
    async def run_step(principal: Admin, name: str, body: dict[str, Any], request: Request) -> Any:
        """Runs one step of a turn. Closing the connection cancels it."""
        await put_on_record(request)
        return await while_connected(request, workbench.run_step(service, principal, name, body))

    @routes.get("/v1/regressions")
    async def list_datasets(principal: Overseer) -> DatasetList:
        return DatasetList(datasets=await service.read(lambda held: datasets_of(held, principal.tenant)))

    @routes.get("/v1/regressions/{dataset}", response_model=Dashboard)
    async def dashboard(
        principal: Overseer, dataset: str, format: Literal["json", "html"] = "json"
    ) -> Dashboard | Response:
        """The release dashboard of a data set that `groundwell eval regress` has run."""
        if not (runs := await service.read(lambda held: runs_of(held, principal.tenant, dataset))):
            raise NotFoundError("No data set of that name has been run.")
        board = dashboard_of(dataset, runs)
        return HTMLResponse(as_html(board, {})) if format == "html" else board

    @routes.get("/metrics")
    async def prometheus(principal: Admin) -> Response:
        """Of the whole server, and so only for admins of the tenant `default`."""
        if principal.tenant != ANONYMOUS.tenant:
            raise ForbiddenError("The metrics are of all tenants, and need an admin of the tenant default.")
        return Response(metrics.text(), media_type="text/plain; version=0.0.4; charset=utf-8")

    return routes
