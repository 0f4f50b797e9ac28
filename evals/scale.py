"""The steps of `eval speed`: embed a folder once, time the real passages, and then a perturbed multiple of them."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from app.cli.commands import open_service
from app.indexing import IndexRequest, Progress
from app.service import Service
from evals.recall import Recall, document_keys, measure_recall, remove
from evals.speed import Timing, time_ours, time_peers
from evals.stock import Stock
from groundwell import Principal
from inference.manifest import fingerprint_of

_TIMED_QUERIES = 1000
_RECALL_QUERIES = 100


@dataclass(frozen=True, slots=True)
class Report:
    timings: list[Timing] = field(default_factory=list)
    recalls: list[Recall] = field(default_factory=list)


def measure(folder: Path, work: Path, passages: int, large: int | None, peers: bool, progress: Progress) -> Report:
    with open_service(work / f"source-{fingerprint_of(str(folder.resolve()))}") as service:
        service.indexer.run(IndexRequest([folder]), Principal(operator=True), progress)
        stock = Stock.read(service, "default", passages)
    # What is built from the passages is kept for as long as they stay the same.
    work /= f"speed-{fingerprint_of(stock.encoder, [each.text for each in stock.passages])}"
    real, queries, report = work / "real", stock.queries(_TIMED_QUERIES), Report()
    if not (real / "time.json").exists():
        _build(stock, real, passages, progress)
    if large:
        _build(stock, work / "large", large, progress)
    report.timings.extend(time_ours(real, passages, queries))
    if large:
        report.timings.extend(time_ours(work / "large", large, queries))
    if peers:
        report.timings.extend(time_peers(stock, work, queries, progress))
    with open_service(real) as service:
        report.recalls.extend(measure_recall(service, "real", queries[:_RECALL_QUERIES]))
    if large:
        with open_service(work / "large") as service:
            report.recalls.extend(measure_recall(service, "perturbed", queries[:_RECALL_QUERIES]))
            keys, unused_copy = document_keys(service), large // passages + 1
            # A ninth is too little for a search to write a snapshot, so this measures dead keys and the tail.
            stock.fill(service, remove(service, keys[::9]), unused_copy, progress)
            report.recalls.extend(measure_recall(service, "a ninth replaced", queries[:_RECALL_QUERIES]))
            stock.fill(service, remove(service, keys[3::9] + keys[6::9]), 2 * unused_copy, progress)
            _finish(service)
            report.recalls.extend(measure_recall(service, "a third replaced", queries[:_RECALL_QUERIES]))
    return report


def _build(stock: Stock, home: Path, size: int, progress: Progress) -> None:
    shutil.rmtree(home, ignore_errors=True)
    with open_service(home) as service:
        stock.fill(service, size, 0, progress)
        _finish(service)


def _finish(service: Service) -> None:
    service.indexer.finish(service.indexer.writer(Principal().tenant, "default"))
