"""Times indexing beside other frameworks: same encoder, same passages, whole processes, one after another."""

import asyncio
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.table import Table

from app.indexing import Progress
from app.requests import SearchRequest
from app.service import Service
from corpora.chunking import Chunker, embedded_text
from corpora.document import Document
from evals.datasets import Judged
from evals.ndcg import mean_ndcg
from evals.peers import GROUNDWELL, installed_peers, run, run_step, write_texts
from groundwell import Principal

_DEPTH = 50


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
    passages = write_texts(home / "passages.jsonl", _passages(service, judged, sample))
    queries = write_texts(home / "queries.jsonl", judged.queries.items())
    size = len(passages.read_text(encoding="utf-8").splitlines())
    peers = installed_peers()
    progress("Indexing", 0, len(peers) + 1)
    seconds = run([*GROUNDWELL, "index", passages, "--embedder", encoder], home)
    found = {key: _nearest(service, text) for key, text in judged.queries.items()}
    yield Timing("Groundwell", size, seconds, _mean_ndcg(found, judged))
    for done, (name, module) in enumerate(peers.items(), start=1):
        progress("Indexing", done, len(peers) + 1)
        folder = home / module
        seconds = run_step(module, "index", passages, encoder, folder)
        run_step(module, "nearest", queries, encoder, folder)
        yield Timing(name, size, seconds, _mean_ndcg(json.loads((folder / "nearest.json").read_bytes()), judged))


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


def _nearest(service: Service, query: str) -> list[str]:
    request = SearchRequest(query=query, mode="embedding", limit=_DEPTH, rewrite=False, diversify=False)
    return [hit.document_id for hit in asyncio.run(service.search(request, Principal())).hits]


def _mean_ndcg(found: dict[str, list[str]], judged: Judged) -> float:
    return mean_ndcg({key: [each.rpartition("#")[0] for each in ids] for key, ids in found.items()}, judged)
