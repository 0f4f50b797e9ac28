"""Times each feature as a user calls it, at a size and at a tenth of that."""

import shutil
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import get_args
from urllib.parse import quote

import psutil
from rich.console import Console
from rich.table import Table

from app.cli.shared import open_service
from app.indexing import Progress
from evals.peers import GROUNDWELL, run
from evals.serving import inputs
from evals.serving.server import Client, Server, serving, watching
from evals.stock import LOTS, Stock
from retrieval.modes import Mode

_FULL_SIZE = 100_000
_QUERIES = 500
_DOCUMENTS = "/v1/collections/default/documents"


@dataclass(frozen=True, slots=True)
class Timing:
    """`ms` is a median where the feature is repeated. `peak_mb` is resident, in the whole server or command."""

    feature: str
    size: int
    ms: float
    peak_mb: int


@dataclass(frozen=True, slots=True)
class Trial:
    """At one size, which is that of the collection in `home`. All other inputs are in proportion to it."""

    home: Path
    size: int
    queries: Sequence[str]
    sentences: Sequence[str]

    def searching(self) -> Iterator[Timing]:
        with serving(self.home) as server, server.client() as client:
            yield Timing("start, until ready", self.size, server.ready_s * 1000, _resident(server))
            search = partial(self._searches, server, client)
            for mode in get_args(Mode):
                yield search(f"first search, {mode}", self.queries[:1], mode=mode)
                yield search(f"search, {mode}", self.queries[1:100], mode=mode)
            for name, label in {"a random tenth": "lot", "a tenth of the folders": "shelf"}.items():
                tenth = {label: {"lt": LOTS // 10}}
                yield search(f"first search in {name}", self.queries[:1], filter=tenth)
                yield search(f"search in {name}", self.queries[100:200], filter=tenth)
            yield search("search, reranked", self.queries[200:210], rerank=True)
        for name in ("search", "ask"):
            yield self._command(f"groundwell {name}", name, self.queries[0])

    def editing(self) -> Iterator[Timing]:
        with serving(self.home) as server, server.client() as client:
            notes = [" ".join(inputs.prose(self.sentences, 4000, seed)).encode() for seed in range(5)]
            ids = [each["id"] for each in client.call("GET", f"{_DOCUMENTS}?limit=5")["documents"]]
            calls: dict[str, list[tuple[str, str, bytes | None]]] = {
                "upload a page": [("PUT", f"{_DOCUMENTS}/{at}.md", each) for at, each in enumerate(notes)],
                "list documents": [("GET", _DOCUMENTS, None)] * 5,
                "list collections": [("GET", "/v1/collections", None)] * 5,
                "delete a document": [("DELETE", f"{_DOCUMENTS}/{quote(each)}", None) for each in ids],
                "purge a document": [("DELETE", f"{_DOCUMENTS}/0.md?purge=true", None)],
            }
            for feature, made in calls.items():
                yield _timed(server, feature, self.size, [partial(client.call, *each) for each in made])

    def files(self) -> Iterator[Timing]:
        """Each until it can be searched by meaning too."""
        for feature, name, make, size in (
            ("upload a PDF of so many pages", "a.pdf", inputs.pdf, self._scaled(1000)),
            ("upload a sheet of so many rows", "a.xlsx", inputs.sheet, self._scaled(100_000)),
        ):
            with serving(self.home / name) as server, server.client() as client:
                put = partial(client.call, "PUT", f"{_DOCUMENTS}/{name}", make(self.sentences, size))
                yield _timed(server, feature, size, [put])

    def auditing(self) -> Iterator[Timing]:
        with serving(self.home) as server, server.client() as client:
            audit, size = partial(client.call, "POST", "/v1/audit"), self._scaled(1_000_000)
            audit({"answer": "The models load now.", "evidence": ["The models are being loaded."]})
            for name, answer in {"a short answer": 500, "an answer a fiftieth as long": max(size // 50, 500)}.items():
                case = inputs.audit_case(self.sentences, size, answer)
                yield _timed(server, f"audit {name}, against so many characters", size, [partial(audit, case)])

    def history(self) -> Iterator[Timing]:
        with serving(self.home) as server, server.client() as client:
            ask, length = partial(client.call, "POST", "/v1/ask"), self._scaled(200)
            asked = self.queries[:20]
            yield _timed(server, "ask", self.size, [partial(ask, {"question": each}) for each in asked])
            for at in range(length):
                ask({"question": self.queries[-1 - at % len(self.queries)], "session_id": "long"})
            turns = [partial(ask, {"question": each, "session_id": "long"}) for each in asked]
            yield _timed(server, "ask, after so many turns of a session", length, turns)
            yield _timed(server, "read that session", length, [partial(client.call, "GET", "/v1/sessions/long")] * 3)
        with open_service(self.home) as service:
            inputs.multiply_turns(service.database, self.size)
        with serving(self.home) as server, server.client() as client:
            for feature, path in {"list": "turns", "report on": "reports?format=html"}.items():
                gets = [partial(client.call, "GET", f"/v1/{path}")] * 3
                yield _timed(server, f"{feature} so many turns", self.size, gets)
        yield self._command("groundwell report", "report", "--out", self.home / "report.html")
        yield self._command("groundwell backup, of as many passages and turns", "backup", self.home / "b.zip")
        yield self._command("groundwell restore", "restore", self.home / "b.zip", home=self.home / "restored")

    def _scaled(self, full: int) -> int:
        return max(1, full * self.size // _FULL_SIZE)

    def _searches(self, server: Server, client: Client, name: str, queries: Sequence[str], **more: object) -> Timing:
        calls = [partial(client.call, "POST", "/v1/search", {"query": each} | more) for each in queries]
        return _timed(server, name, self.size, calls)

    def _command(self, feature: str, *arguments: object, home: Path | None = None) -> Timing:
        with watching(psutil.Process(), itself=False) as memory:
            seconds = run([*GROUNDWELL, *arguments], home or self.home)
        return Timing(feature, self.size, seconds * 1000, max(memory))


def measure(stock: Stock, work: Path, parts: Sequence[str], progress: Progress) -> Iterator[Timing]:
    """`parts` are methods of `Trial`."""
    sentences, queries = inputs.sentences_of(stock), list(islice(cycle(stock.queries(_QUERIES)), _QUERIES))
    for size in (len(stock.passages) // 10, len(stock.passages)):
        built, home = stock.home(work, size, progress), work / "features"
        for done, name in enumerate(parts):
            progress(f"Timing at {size:,} passages", done, len(parts))
            shutil.rmtree(home, ignore_errors=True)
            yield from getattr(Trial(shutil.copytree(built, home), size, queries, sentences), name)()
    shutil.rmtree(work / "features")


def print_timings(timings: Sequence[Timing]) -> None:
    table = Table("Feature", "Size", "ms", "Peak MB", "Size", "ms", "Peak MB", "Times as long", box=None)
    for small, large in zip(timings[: len(timings) // 2], timings[len(timings) // 2 :], strict=True):
        figures = (text for each in (small, large) for text in (f"{each.size:,}", f"{each.ms:,.1f}", f"{each.peak_mb}"))
        table.add_row(small.feature, *figures, f"{large.ms / small.ms:.1f}")
    Console().print(table)


def _timed(server: Server, feature: str, size: int, calls: Sequence[Callable[[], object]]) -> Timing:
    times = []
    with watching(server.process) as memory:
        for call in calls:
            started = time.perf_counter()
            call()
            times.append(time.perf_counter() - started)
    return Timing(feature, size, round(statistics.median(times) * 1000, 2), max(memory))


def _resident(server: Server) -> int:
    return int(server.process.memory_info().rss // 10**6)
