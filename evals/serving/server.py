"""Starts a server, calls it, and watches its memory."""

import http.client
import json
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from evals.peers import GROUNDWELL, command, environment
from groundwell.errors import UnavailableError

_SERVE = (*GROUNDWELL, "serve", "--port", "0")
_READY_WITHIN_SECONDS = 600
_WATCHED_EVERY_SECONDS = 0.2


class Client:
    """One connection, kept open. It costs a fraction of httpx, which matters where it shares the server's cores."""

    def __init__(self, address: str, key: str | None = None, timeout: float | None = None) -> None:
        self._connection = http.client.HTTPConnection(address, timeout=timeout)
        self._headers = {"authorization": f"Bearer {key}"} if key else {}

    def send(self, method: str, path: str, body: object = None) -> tuple[int, bytes]:
        """A body that is not bytes goes as JSON."""
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        kind = "application/octet-stream" if sent is body else "application/json"
        self._connection.request(method, path, sent, self._headers | {"content-type": kind})
        reply = self._connection.getresponse()
        return reply.status, reply.read()

    def call(self, method: str, path: str, body: object = None) -> Any:
        status, reply = self.send(method, path, body)
        if status >= 400:
            raise UnavailableError(f"The server answered {method} {path} with {status}: {reply[:300]!r}")
        return json.loads(reply) if reply.startswith(b"{") else reply

    def close(self) -> None:
        self._connection.close()


@dataclass(frozen=True, slots=True)
class Server:
    """`ready_s` runs from the start of the process."""

    address: str
    process: psutil.Process
    ready_s: float

    def client(self, key: str | None = None, timeout: float | None = None) -> closing[Client]:
        return closing(Client(self.address, key, timeout))


@contextmanager
def serving(home: Path, arguments: Sequence[object] = _SERVE, variables: Mapping[str, str] = {}) -> Iterator[Server]:
    started = time.perf_counter()
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command(arguments), env=environment(home) | dict(variables), stderr=log) as process,
    ):

        def wait() -> None:
            if process.poll() is not None or time.perf_counter() > started + _READY_WITHIN_SECONDS:
                raise UnavailableError(f"The server did not start: {Path(log.name).read_text()[-300:]}")
            time.sleep(0.02)

        try:
            while not (address := re.search(r"Serving on http://([\d.:]+)", Path(log.name).read_text())):
                wait()
            with closing(Client(address[1])) as client:
                while client.send("GET", "/readyz")[0] != 200:
                    wait()
            yield Server(address[1], psutil.Process(process.pid), time.perf_counter() - started)
        finally:
            process.kill()  # A slow system would first work off its queue.


@contextmanager
def watching(process: psutil.Process, *, itself: bool = True) -> Iterator[list[int]]:
    """Fills a list with the resident megabytes of the process and of all that it has started."""
    samples: list[int] = []
    ended = threading.Event()

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            family = process.children(recursive=True) + [process] * itself
            samples.append(sum(each.memory_info().rss for each in family) // 10**6)

    def watch() -> None:
        while not ended.wait(_WATCHED_EVERY_SECONDS):
            sample()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        ended.set()
        watcher.join()
        sample()
