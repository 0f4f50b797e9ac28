"""The steps of `eval speed`: time the real passages, and then a perturbed multiple of them."""

from dataclasses import dataclass, field
from pathlib import Path

from app.cli.shared import open_service
from app.indexing import Progress
from evals.recall import Recall, document_keys, measure_recall, remove
from evals.speed import Timing, time_ours, time_peers
from evals.stock import Stock, finish

_TIMED_QUERIES = 1000
_RECALL_QUERIES = 100


@dataclass(frozen=True, slots=True)
class Report:
    timings: list[Timing] = field(default_factory=list)
    recalls: list[Recall] = field(default_factory=list)


def measure(stock: Stock, work: Path, large: int | None, peers: bool, progress: Progress) -> Report:
    passages, queries, report = len(stock.passages), stock.queries(_TIMED_QUERIES), Report()
    real = stock.home(work, passages, progress)
    if large:
        stock.build(work / "large", large, progress)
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
            finish(service)
            report.recalls.extend(measure_recall(service, "a third replaced", queries[:_RECALL_QUERIES]))
    return report
