"""The same work on both tiers: ranking and indexing real text, then searching a large collection made from it."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from rich.console import Console
from rich.table import Table
from sqlalchemy import func, select

from app.indexing import Progress
from app.service import Service
from corpora.collections import every_collection
from evals.datasets import Judged
from evals.recall import Recall, measure_recall
from evals.retrieval import Score, Trial
from evals.stock import Stock
from groundwell import Principal
from groundwell.errors import ConflictError
from groundwell.storage.tables import chunks

_QUERIES = 200


@dataclass(frozen=True, slots=True)
class Rate:
    tier: str
    work: str
    passages: int
    per_second: int


@dataclass(frozen=True, slots=True)
class Report:
    scores: list[Score] = field(default_factory=list)
    rates: list[Rate] = field(default_factory=list)
    recalls: list[Recall] = field(default_factory=list)


def measure(tiers: dict[str, Service], judged: Judged, work: Path, size: int, progress: Progress) -> Report:
    report = Report()
    for service in tiers.values():
        with service.database.read() as connection:
            if every_collection(connection):
                raise ConflictError("This fills the cluster with its own data. Name an empty database.")
    for tier, service in tiers.items():
        trial, started = Trial(service, judged, work, None, progress), time.perf_counter()
        trial.index()
        with service.database.read() as connection:
            real = connection.execute(select(func.count()).select_from(chunks)).scalar_one()
        report.rates.append(Rate(tier, "read, embed and index", real, round(real / (time.perf_counter() - started))))
        report.scores.extend(replace(each, system=f"{tier}, {each.system}") for each in trial.ours(rerank=False))

        stock, started = Stock.read(service, trial.collection, min(real, size)), time.perf_counter()
        stock.fill(service, size, 0, progress)
        service.indexer.finish(service.indexer.writer(Principal().tenant, "default"))
        report.rates.append(
            Rate(tier, "index, with vectors given", size, round(size / (time.perf_counter() - started)))
        )
        report.recalls.extend(measure_recall(service, tier, list(judged.queries.values())[:_QUERIES]))
    return report


def print_rates(rates: list[Rate]) -> None:
    table = Table("Tier", "Work", "Passages", "A second", box=None)
    for each in rates:
        table.add_row(each.tier, each.work, f"{each.passages:,}", f"{each.per_second:,}")
    Console().print(table)
