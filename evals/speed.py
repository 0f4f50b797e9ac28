"""Times the default search beside other frameworks: same passages, same vectors, one process at a time."""

import http.client
import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from rich.console import Console
from rich.table import Table

from app.indexing import Progress
from evals.latency import median_and_p95, time_each
from evals.peers import GROUNDWELL, command, environment, installed_peers, run_step, write_texts
from evals.stock import Stock
from groundwell.errors import UnavailableError

_READY_WITHIN_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Timing:
    """Memory is resident after the last query. `ready_s` runs from the start of the process."""

    system: str
    passages: int
    queries: int
    median_ms: float
    p95_ms: float
    memory_mb: int
    ready_s: float

    @classmethod
    def of(cls, system: str, passages: int, times: list[float], memory: int, ready: float) -> "Timing":
        return cls(system, passages, len(times), *median_and_p95(times), round(memory / 1e6), round(ready, 2))


def time_ours(home: Path, size: int, queries: list[str]) -> list[Timing]:
    return [_in_process("Groundwell", "ours", "", home, size, queries), _over_http(home, size, queries)]


def time_peers(stock: Stock, work: Path, queries: list[str], progress: Progress) -> Iterator[Timing]:
    """Each has the vector index that it would choose itself. What it builds is kept in `work` for the next run."""
    texts = ((str(each.key), f"{each.place}\n{each.text}") for each in stock.passages)
    passages, peers = write_texts(work / "passages.jsonl", texts), installed_peers()
    np.save(passages.with_suffix(".npy"), stock.vectors)
    for done, (name, module) in enumerate(peers.items()):
        progress("Peers", done, len(peers))
        if not (work / module / "index-usual.json").exists():
            run_step(module, "index-usual", passages, stock.encoder, work / module)
        yield _in_process(name, module, stock.encoder, work / module, len(stock.passages), queries)


def print_timings(timings: list[Timing]) -> None:
    table = Table("System", "Passages", "Queries", "Median ms", "p95 ms", "MB", "Ready, s", box=None)
    for each in timings:
        figures = (each.queries, each.median_ms, each.p95_ms, each.memory_mb, each.ready_s)
        table.add_row(each.system, f"{each.passages:,}", *map(str, figures))
    Console().print(table)


def _in_process(name: str, module: str, encoder: str, folder: Path, size: int, queries: list[str]) -> Timing:
    file = write_texts(folder / "queries.jsonl", ((str(at), query) for at, query in enumerate(queries)))
    run_step(module, "time", file, encoder, folder)
    return Timing.of(name, size, **json.loads((folder / "time.json").read_bytes()))


def _over_http(home: Path, size: int, queries: list[str]) -> Timing:
    """One connection, kept open. The time includes reading the reply as JSON."""
    started, serve = time.perf_counter(), command([*GROUNDWELL, "serve", "--port", "0"])
    with subprocess.Popen(serve, env=environment(home), stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline().strip() if server.stderr else ""
            if not (address := re.search(r"http://([\d.:]+)", said)):
                raise UnavailableError(f"The server did not start: {said}")
            with closing(http.client.HTTPConnection(address[1])) as connection:
                while _call(connection, "/readyz") != 200 and time.perf_counter() < started + _READY_WITHIN_SECONDS:
                    time.sleep(0.02)
                ready = time.perf_counter() - started

                def search(query: str) -> None:
                    if (status := _call(connection, "/v1/search", {"query": query, "rewrite": False})) != 200:
                        raise UnavailableError(f"The server answered a search with {status}.")

                times = time_each(search, queries)
            return Timing.of("Groundwell over HTTP", size, times, psutil.Process(server.pid).memory_info().rss, ready)
        finally:
            server.terminate()


def _call(connection: http.client.HTTPConnection, path: str, body: object = None) -> int:
    sent = json.dumps(body).encode() if body else None
    connection.request("POST" if body else "GET", path, sent, {"content-type": "application/json"})
    reply = connection.getresponse()
    json.load(reply)
    return reply.status
