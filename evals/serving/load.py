"""Many clients at once: the searches that each system serves, and how Groundwell holds up while it indexes."""

import itertools
import random
import shutil
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from sqlalchemy import func, select

from app.access.keys import NewKey
from app.cli.shared import open_service
from app.indexing import Progress
from evals.latency import median_and_p95
from evals.peers import GROUNDWELL, command, environment
from evals.serving.server import Server, serving, watching
from evals.speed import built_peers
from evals.stock import LOTS, Stock
from groundwell import Principal
from groundwell.errors import UnavailableError
from groundwell.machine import cores
from groundwell.storage.tables import chunks, documents

_RACE_SECONDS = 20
_PATIENCE_SECONDS = 30
_SEARCH, _ASK, _PUT, _PROBE = "search", "ask", "put", "healthz"
_MIX = {_SEARCH: 97, _ASK: 2, _PUT: 1}
_PROBED_EVERY_SECONDS = 0.25

Request = tuple[str, str, str, object]
"""Its kind, method, path and body."""


class Reply(NamedTuple):
    """`status` is 0 if the connection failed, or the client gave up."""

    kind: str
    status: int
    ms: float


@dataclass(frozen=True, slots=True)
class Rate:
    """Of the requests that succeeded. `failures` counts the others by status."""

    name: str
    a_second: float
    median_ms: float
    p95_ms: float
    slowest_ms: float
    failures: dict[int, int]

    @classmethod
    def of(cls, name: str, replies: Sequence[Reply], seconds: float) -> "Rate":
        times = [each.ms for each in replies if 200 <= each.status < 300]
        failures = dict(Counter(each.status for each in replies if not 200 <= each.status < 300))
        return cls(name, round(len(times) / seconds, 1), *median_and_p95(times or [0]), max(times or [0]), failures)


@dataclass(frozen=True, slots=True)
class Report:
    """`memory_mb` is the server's median in each tenth of the run. `embedded` counts the chunks that the job did."""

    searching: list[Rate]
    while_indexing: list[Rate]
    memory_mb: list[int]
    embedded: int
    job_outlasted_it: bool


def measure(
    stock: Stock, work: Path, folder: Path, clients: int, seconds: float, peers: bool, progress: Progress
) -> Report:
    home, queries = work / "load", stock.queries(10_000)
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(stock.home(work, len(stock.passages), progress), home)
    with open_service(home) as service:
        key = service.keys.create(Principal().tenant, NewKey(name="load", role="editor", rate=10**7))

    def race(name: str, server: Server) -> Rate:
        asked = itertools.cycle(queries)

        def search() -> Request:
            return _SEARCH, "POST", "/v1/search", {"query": next(asked)}

        _drive(server, key, [search], min(seconds, 1))
        return Rate.of(name, *_drive(server, key, [search] * clients, min(seconds, _RACE_SECONDS)))

    with serving(home) as server:
        rates = [race("Groundwell", server)]
    for name, module, texts in built_peers(stock, work, progress) if peers else ():
        arguments = ["-m", "evals.peers", module, "serve", texts, stock.encoder, work / module]
        # Either its own threads share one search among the cores, or each core takes a search.
        for way, threads, variables in (("in turn", 1, {}), ("a core each", cores(), {"OMP_NUM_THREADS": "1"})):
            with serving(work / module, [*arguments, threads], variables) as server:
                rates.append(race(f"{name}, {way}", server))
    progress("Serving while a job indexes", 0, 1)
    report = Report(rates, *_endure(home, folder, key, queries, clients, seconds))
    shutil.rmtree(home)
    return report


def print_report(report: Report) -> None:
    for title, rates in {"Searching": report.searching, "While a job indexes": report.while_indexing}.items():
        table = Table(title, "A second", "Median ms", "p95 ms", "Slowest ms", "Failures", box=None)
        for each in rates:
            figures = (each.a_second, each.median_ms, each.p95_ms, each.slowest_ms, each.failures or "none")
            table.add_row(each.name, *map(str, figures))
        Console().print(table)
    lasted = "ran throughout" if report.job_outlasted_it else "ended early"
    print(f"The job embedded {report.embedded:,} chunks, and {lasted}.")
    print("The server's MB, tenth by tenth:", *report.memory_mb)


def _endure(
    home: Path, folder: Path, key: str, queries: Sequence[str], clients: int, seconds: float
) -> tuple[list[Rate], list[int], int, bool]:
    """The job adds the folder to the very collection that is being searched."""
    chance = random.Random(0)

    def mixed() -> Request:
        (kind,), query = chance.choices(list(_MIX), list(_MIX.values())), chance.choice(queries)
        if kind == _PUT:
            return kind, "PUT", f"/v1/collections/default/documents/notes/{chance.randrange(100)}", {"text": query}
        if kind == _ASK:
            return kind, "POST", "/v1/ask", {"question": query, "session_id": f"s{chance.randrange(clients)}"}
        narrowed = {"filter": {"lot": {"lt": LOTS // 10}}} if chance.random() < 0.1 else {}
        return kind, "POST", "/v1/search", {"query": query} | narrowed

    def probe() -> Request:
        time.sleep(_PROBED_EVERY_SECONDS)
        return _PROBE, "GET", "/healthz", None

    index = command([*GROUNDWELL, "index", folder.resolve(), "--json"])
    with (
        serving(home) as server,
        watching(server.process) as memory,
        subprocess.Popen(index, env=environment(home), stdout=subprocess.DEVNULL) as job,
    ):
        try:
            replies, took = _drive(server, key, [probe, *[mixed] * clients], seconds)
            status = job.poll()
        finally:
            job.terminate()
    if status:
        raise UnavailableError(f"The indexing job failed with status {status}.")
    by_kind = defaultdict(list)
    for each in replies:
        by_kind[each.kind].append(each)
    tenths = (memory[at * len(memory) // 10 : (at + 1) * len(memory) // 10] for at in range(10))
    rates = [Rate.of(kind, by_kind[kind], took) for kind in (*_MIX, _PROBE)]
    return rates, [round(statistics.median(each)) for each in tenths if each], _embedded(home), status is None


def _embedded(home: Path) -> int:
    with open_service(home) as service, service.database.read() as connection:
        return (
            connection.scalar(
                select(func.count())
                .select_from(chunks.join(documents))
                .where(chunks.c.embedded_by != "", documents.c.origin.is_not(None))
            )
            or 0
        )


def _drive(
    server: Server, key: str, clients: Sequence[Callable[[], Request]], seconds: float
) -> tuple[list[Reply], float]:
    """Each client sends its next request as soon as it has a reply. The time runs until the last has its own."""
    started = time.perf_counter()

    def replies(following: Callable[[], Request]) -> Iterator[Reply]:
        with server.client(key, _PATIENCE_SECONDS) as client:
            while time.perf_counter() < started + seconds:
                kind, method, path, body = following()
                sent = time.perf_counter()
                try:
                    status = client.send(method, path, body)[0]
                except (OSError, HTTPException):
                    status = 0
                    client.close()
                    time.sleep(1)
                yield Reply(kind, status, round((time.perf_counter() - sent) * 1000, 2))

    with ThreadPoolExecutor(len(clients)) as threads:
        every = list(itertools.chain.from_iterable(threads.map(lambda each: list(replies(each)), clients)))
    return every, time.perf_counter() - started
