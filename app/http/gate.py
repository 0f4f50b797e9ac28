"""What every request passes first. It gets a trace id, a principal and a place, or is refused."""

import logging
import re
import time

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.access.callers import ANONYMOUS
from app.http.admission import Admission
from app.http.bodies import bounded
from app.http.metrics import Metrics
from app.http.problems import as_problem
from app.logs import request_trace
from app.service import Service
from groundwell.errors import ForeignRequestError, GroundwellError
from groundwell.machine import is_loopback
from groundwell.tracing import Trace

_FOREIGN = "Until it has a key, this server answers only at a loopback address, and to no other site."
_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}")
_PROBES = ("/healthz", "/readyz")
_FOR_ANYONE = re.compile(r"/|/docs|/openapi\.json|/console/[\w.]+|/v1/sign-in")
"""These hold nothing of any tenant's."""
_NEVER_QUEUED = re.compile(r"/metrics|/v1/traces/\w+/cancel")
_ON_EVERY_REPLY = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"no-referrer")]
_log = logging.getLogger("groundwell.http")


class Gate:
    def __init__(self, app: ASGIApp, service: Service, admission: Admission, metrics: Metrics) -> None:
        self._app = app
        self._service = service
        self._admission = admission
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, status, start = Headers(scope=scope), 0, time.perf_counter()
        parent = _TRACEPARENT.fullmatch(headers.get("traceparent", ""))
        trace = scope.setdefault("state", {})["trace"] = Trace(*parent.groups()) if parent else Trace()
        request_trace.set(trace.trace_id)

        async def traced(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-trace-id", trace.trace_id.encode()),
                    *_ON_EVERY_REPLY,
                ]
            await send(message)

        try:
            await self._admit(scope, headers, receive, traced)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, GroundwellError):
                _log.exception("Request %s failed", trace.trace_id)
            if not status:
                await as_problem(error, scope["path"])(scope, receive, traced)
        return self._count(scope, status, time.perf_counter() - start)

    async def _admit(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        path, callers = scope["path"], self._service.callers
        if path in _PROBES or _FOR_ANYONE.fullmatch(path):
            if path not in _PROBES and _is_foreign(scope, headers) and await self._service.pool.run(callers.is_open):
                raise ForeignRequestError(_FOREIGN)
            return await self._app(scope, receive, send)
        principal = scope["state"]["principal"] = await callers.identify(headers)
        callers.count(principal)
        if principal is ANONYMOUS and _is_foreign(scope, headers):
            raise ForeignRequestError(_FOREIGN)
        receive = bounded(scope, headers, receive)
        if _NEVER_QUEUED.fullmatch(path):
            return await self._app(scope, receive, send)
        async with self._admission.place():
            return await self._app(scope, receive, send)

    def _count(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.count_request(route, scope["method"], status, seconds)
        if self._service.settings.server.access_log and scope["path"] not in _PROBES:
            caller = scope["state"].get("principal")
            fields = {"method": scope["method"], "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            fields |= {"tenant": caller.tenant, "key_id": caller.key} if caller else {}
            _log.info("%s %s %d", scope["method"], route, status, extra={"fields": fields})


def _is_foreign(scope: Scope, headers: Headers) -> bool:
    """Without this, any web page open on this machine could read the documents. A key is never sent unasked."""
    host = headers.get("host", "")
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    near = is_loopback(name.lower()) and is_loopback((scope.get("client") or ("localhost",))[0])
    return not near or headers.get("origin", f"http://{host}") != f"http://{host}"
