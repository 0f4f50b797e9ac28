"""Binds the port and runs the server."""

import logging
import socket

import uvicorn

from app.http.api import create_api
from app.readiness import Readiness
from app.service import Service
from groundwell.errors import InvalidInputError, UnavailableError
from groundwell.machine import is_loopback

_log = logging.getLogger("groundwell.http")


def listen(host: str, port: int) -> socket.socket:
    if not is_loopback(host):
        raise InvalidInputError(
            f"Serving on {host} would let anyone read the documents, since callers need no key. Use 127.0.0.1."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error
    # Connections inherit this. Without it, each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(service: Service, listener: socket.socket) -> None:
    service.turn_parts  # noqa: B018 - a misconfigured LLM stops the start, not the first question.
    host, port = listener.getsockname()[:2]
    _log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    readiness = Readiness(service.warm_up, service.pool, service.models, service.settings.home)
    _Server(uvicorn.Config(create_api(service, readiness), log_level="warning"), readiness).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, readiness: Readiness) -> None:
        super().__init__(config)
        self._readiness = readiness

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._readiness.stop()
        await super().shutdown(sockets)
