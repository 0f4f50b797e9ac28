"""Times indexing beside other frameworks: same encoder, same passages, whole processes, one after another."""

import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console
from rich.table import Table

from app.indexing import Progress
from app.requests import SearchRequest
from app.service import Service
from corpora.chunking import Chunker, embedded_text
from corpora.document import Document
from evals.datasets import Judged
from evals.peers import PEERS
from groundwell import Principal
from groundwell.errors import UnavailableError

_DEPTH = 50
# Nobody waits for the network, and Haystack reports to no one.
_QUIET = {"HF_HUB_OFFLINE": "1", "HAYSTACK_TELEMETRY_ENABLED": "False"}


@dataclass(frozen=True, slots=True)
class Timing:
    """`ndcg` is nDCG@10 by the vectors alone, which shows whether speed has cost the encoder anything."""

    system: str
    passages: int
    seconds: float
    ndcg: float


def measure(service: Service, judged: Judged, home: Path, sample: int | None, progress: Progress) -> Iterator[Timing]:
    """`home` is the service's. A peer that is not installed is left out."""
    encoder = service.models.english.encoder
    passages = _write(home / "passages.jsonl", _passages(service, judged, sample))
    queries = _write(home / "queries.jsonl", judged.queries.items())
    size = len(passages.read_text(encoding="utf-8").splitlines())
    peers = {name: module for name, module in PEERS.items() if find_spec(module)}
    progress("Indexing", 0, len(peers) + 1)
    seconds = _timed(["-c", "from app.cli import main; main()", "index", str(passages), "--embedder", encoder], home)
    requests = {key: SearchRequest(query=text, mode="embedding", limit=_DEPTH) for key, text in judged.queries.items()}
    found = {key: [hit.document_id for hit in service.search(each, Principal()).hits] for key, each in requests.items()}
    yield Timing("Groundwell", size, seconds, _mean_ndcg(found, judged))
    for done, (name, module) in enumerate(peers.items(), start=1):
        progress("Indexing", done, len(peers) + 1)
        folder = home / module
        folder.mkdir()
        seconds = _timed(["-m", "evals.peers", module, "index", str(passages), encoder, str(folder)], home)
        _timed(["-m", "evals.peers", module, "nearest", str(queries), encoder, str(folder)], home)
        yield Timing(name, size, seconds, _mean_ndcg(json.loads((folder / "nearest.json").read_bytes()), judged))


def ndcg_at_10(ranked: list[str], relevance: dict[str, int]) -> float:
    def gain(grades: Iterable[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades) if rank < 10)

    return gain(relevance.get(each, 0) for each in ranked) / gain(sorted(relevance.values(), reverse=True))


def print_timings(timings: list[Timing]) -> None:
    table = Table("System", "Passages", "Seconds", "Times ours", "nDCG@10", box=None)
    for each in timings:
        ratio = each.seconds / timings[0].seconds
        table.add_row(each.system, str(each.passages), f"{each.seconds:.1f}", f"{ratio:.2f}", f"{each.ndcg:.4f}")
    Console().print(table)


def _passages(service: Service, judged: Judged, sample: int | None) -> Iterator[tuple[str, str]]:
    """Groundwell's chunks, so that every system embeds all of the text and none cuts it short."""
    relevant = {each for grades in judged.relevance.values() for each in grades}
    rows = random.Random(0).sample(judged.corpus, len(judged.corpus))
    rows = sorted(rows, key=lambda row: row.id not in relevant)[:sample]
    chunker = Chunker(service.models.encoder(service.models.english.encoder))
    for row, chunks in zip(rows, chunker([Document(title=row.title, text=row.text) for row in rows]), strict=True):
        for number, chunk in enumerate(chunks):
            yield f"{row.id}#{number}", embedded_text(row.title, chunk.headings, chunk.text)


def _write(file: Path, texts: Iterable[tuple[str, str]]) -> Path:
    file.write_text("\n".join(json.dumps({"id": key, "text": text}) for key, text in texts), encoding="utf-8")
    return file


def _timed(arguments: list[str], home: Path) -> float:
    environment = os.environ | _QUIET | {"GROUNDWELL_HOME": str(home)}
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-P", *arguments], env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        raise UnavailableError(f"`{' '.join(arguments[1:4])}` failed: {done.stderr.strip().rpartition(chr(10))[2]}")
    return round(time.perf_counter() - started, 2)


def _mean_ndcg(found: dict[str, list[str]], judged: Judged) -> float:
    """A document ranks where its best passage does."""
    documents = {key: list(dict.fromkeys(each.rpartition("#")[0] for each in ids)) for key, ids in found.items()}
    return round(statistics.fmean(ndcg_at_10(documents[key], judged.relevance[key]) for key in judged.queries), 4)
