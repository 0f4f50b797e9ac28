"""Binds the port and runs the server."""

import asyncio
import logging
import signal
import socket

import uvicorn

from app.http.api import create_api
from app.logs import log_as
from app.readiness import Readiness
from app.service import Service
from groundwell.errors import InvalidInputError, UnavailableError
from groundwell.machine import is_loopback

_log = logging.getLogger("groundwell.http")


def listen(host: str, port: int, *, is_open: bool) -> socket.socket:
    if is_open and not is_loopback(host):
        raise InvalidInputError(
            f"Serving on {host} would let anyone read the documents. First make a key: groundwell keys create NAME."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error
    # Connections inherit this. Without it, each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(service: Service, listener: socket.socket) -> None:
    options = service.settings.server
    log_as(options.logs)
    service.turn_parts  # noqa: B018 - a misconfigured LLM stops the start, not the first question.
    host, port = listener.getsockname()[:2]
    _log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    readiness = Readiness(service.warm_up, service.pool, service.models, service.settings.home)
    config = uvicorn.Config(
        create_api(service, readiness),
        log_config=None,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=options.shutdown_seconds,
    )
    # uvicorn raises the signal again once it has stopped, which would end the process before the service is closed.
    signal.signal(signal.SIGTERM, lambda *_: None)
    _Server(config, readiness, options.drain_seconds).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, readiness: Readiness, drain_seconds: float) -> None:
        super().__init__(config)
        self._readiness = readiness
        self._drain_seconds = drain_seconds

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """It goes on serving for a while, so that a load balancer can notice."""
        _log.info("Stopping")
        self._readiness.stop()
        await asyncio.sleep(self._drain_seconds)
        await super().shutdown(sockets)
