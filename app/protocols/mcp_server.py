"""Search, ask and audit as MCP tools. Import this only when it is needed: the SDK takes half a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations
from starlette.types import Receive, Scope, Send

from app.audit_request import AuditRequest
from app.protocols.plain import plain
from app.requests import AskRequest, SearchRequest
from app.service import Service
from groundwell import GroundwellError, Principal
from groundwell.tracing import Trace

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def server_for(service: Service, principal: Principal, trace: Trace | None = None) -> MCPServer:
    server = MCPServer("groundwell", version=version("groundwell"), log_level="WARNING")

    @server.tool(annotations=_READS)
    async def search(
        query: str, collection: str | None = None, limit: int = 5, filter: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """Find the passages of the company's documents that best match a query. `filter` matches their metadata."""
        with _explained():
            request = SearchRequest.of(query=query, collection=collection, limit=limit, filter=filter)
            return (await service.search(request, principal)).model_dump(mode="json")

    @server.tool()
    async def ask(
        question: str, collection: str | None = None, session_id: str | None = None, skill: str | None = None
    ) -> dict[str, Any]:
        """Answer from the company's sources, with citations. Only a `grounded` status carries a checked answer."""
        with _explained():
            request = AskRequest.of(question=question, collection=collection, session_id=session_id, skill=skill)
            answer = await service.ask(request, principal, trace)
        return plain(answer, question).model_dump(mode="json") | {"answer": answer.answer}

    @server.tool(annotations=_READS)
    async def audit(answer: str, evidence: list[str], question: str | None = None) -> dict[str, Any]:
        """Check each claim of an answer against the given evidence, which `[n]` cites from 1."""
        with _explained():
            return (
                await service.audit(AuditRequest.of(answer=answer, evidence=evidence, question=question))
            ).model_dump(mode="json")

    return server


async def serve_request(service: Service, most_bytes: int, scope: Scope, receive: Receive, send: Send) -> None:
    """Each request gets a server of its own, bound to its caller, so there is no session for another to take over."""
    server = server_for(service, scope["state"]["principal"], scope["state"]["trace"])
    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        json_cancel_on_disconnect=True,
        max_request_body_size=most_bytes,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # The gate has checked.
    )
    async with server.session_manager.run():
        await server.session_manager.handle_request(scope, receive, send)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except GroundwellError as error:
        raise ToolError(f"{error.code}: {error}") from error
