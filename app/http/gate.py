"""What every request passes first: it gets a trace id and a principal, unless it is foreign or too large."""

import logging
import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.problems import as_problem, problem
from app.service import Service
from groundwell.errors import GroundwellError, TooLargeError
from groundwell.machine import is_loopback
from groundwell.tracing import Trace

MAX_BODY_BYTES = 16_000_000
MAX_UPLOAD_BYTES = 1_000_000_000
_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}")
_OPEN = ("/healthz", "/readyz", "/openapi.json")
_log = logging.getLogger("groundwell.http")


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._service = service
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        parent = _TRACEPARENT.fullmatch(headers.get("traceparent", ""))
        trace = scope.setdefault("state", {})["trace"] = Trace(*parent.groups()) if parent else Trace()
        trace_id = trace.trace_id
        limit = _limit(scope, headers)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _TOO_LARGE)  # FastAPI turns any other error here into a 400.
            return message

        async def traced(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-trace-id", trace_id.encode())]
            await send(message)

        try:
            refusal = _refusal(headers, limit)
            if refusal is None and scope["path"] not in _OPEN:
                scope["state"]["principal"] = await self._service.pool.run(
                    lambda: self._service.callers.identify(headers)
                )
            await (refusal or self._app)(scope, counted, traced)
        except GroundwellError as error:
            await as_problem(error)(scope, receive, traced)
        except Exception as error:
            _log.exception("Request %s failed", trace_id)
            await as_problem(error)(scope, receive, traced)
        return None


_TOO_LARGE = (
    f"A request may be at most {MAX_BODY_BYTES // 10**6} MB, or {MAX_UPLOAD_BYTES // 10**6} MB if it uploads files."
)


def _limit(scope: Scope, headers: Headers) -> int:
    """Files are streamed to disk, and so may be larger than JSON, which is held in memory."""
    upload = scope["path"].startswith("/v1/collections/") and "/documents" in scope["path"]
    return MAX_UPLOAD_BYTES if upload and "json" not in headers.get("content-type", "").lower() else MAX_BODY_BYTES


def _refusal(headers: Headers, limit: int) -> Response | None:
    """Without these checks, any web page open on this machine could read the documents."""
    host = headers.get("host", "")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    if not is_loopback(name.lower()) or headers.get("origin", f"http://{host}") != f"http://{host}":
        return problem(403, "foreign_request", "This server answers only at a loopback address, and to no other site.")
    if int(headers.get("content-length", 0)) > limit:
        return as_problem(TooLargeError(_TOO_LARGE))
    return None
