"""Times the default search beside other frameworks: same passages, same vectors, one process at a time."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from app.indexing import Progress
from evals.latency import median_and_p95, time_each
from evals.peers import installed_peers, run_step, write_texts
from evals.serving.server import serving
from evals.stock import Stock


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
    for name, module, _ in built_peers(stock, work, progress):
        yield _in_process(name, module, stock.encoder, work / module, len(stock.passages), queries)


def built_peers(stock: Stock, work: Path, progress: Progress) -> Iterator[tuple[str, str, Path]]:
    """Each one's name, its module and the file of passages. It has the vector index that it would choose itself."""
    texts = ((str(each.key), f"{each.place}\n{each.text}") for each in stock.passages)
    passages, peers = write_texts(work / "passages.jsonl", texts), installed_peers()
    np.save(passages.with_suffix(".npy"), stock.vectors)
    for done, (name, module) in enumerate(peers.items()):
        progress("Peers", done, len(peers))
        if not (work / module / "index-usual.json").exists():
            run_step(module, "index-usual", passages, stock.encoder, work / module)
        yield name, module, passages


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
    with serving(home) as server, server.client() as client:
        times = time_each(lambda query: client.call("POST", "/v1/search", {"query": query, "rewrite": False}), queries)
        return Timing.of("Groundwell over HTTP", size, times, server.process.memory_info().rss, server.ready_s)
