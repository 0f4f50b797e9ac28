"""The routes that OpenAI and MCP clients use."""

from importlib import import_module
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from app.http.bodies import MAX_BODY_BYTES
from app.http.callers import Caller
from app.http.streaming import while_connected
from app.protocols.openai_chat import ChatRequest, ModelCard, as_events, complete, models_for
from app.service import Service
from groundwell.errors import NotFoundError


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ModelCard]


class _McpResponse(Response):
    """Hands the connection to the MCP SDK."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        module = await self._service.pool.run(lambda: import_module("app.protocols.mcp_server"))
        await module.serve_request(self._service, MAX_BODY_BYTES, scope, receive, send)


def protocol_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["Protocols"])

    @routes.get("/v1/models")
    async def list_models(principal: Caller) -> ModelList:
        """The collections and skills, as OpenAI's models."""
        return ModelList(data=[ModelCard(id=name) for name in await models_for(service, principal)])

    @routes.get("/v1/models/{model}")
    async def get_model(principal: Caller, model: str) -> ModelCard:
        if model not in await models_for(service, principal):
            raise NotFoundError(f"There is no model named {model!r}.")
        return ModelCard(id=model)

    @routes.post("/v1/chat/completions")
    async def chat(principal: Caller, body: ChatRequest, request: Request) -> Response:
        """As OpenAI's, with `citations`, `audit` and `groundwell` added. A stream begins only after the verdict."""
        completion = await while_connected(request, complete(service, principal, body, request.state.trace))
        return (
            Response("".join(as_events(completion, body)), media_type="text/event-stream")
            if body.stream
            else JSONResponse(completion)
        )

    @routes.post("/mcp", include_in_schema=False)
    async def mcp() -> Response:
        return _McpResponse(service)

    return routes
