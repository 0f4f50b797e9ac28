"""Asks a data set's questions, and scores what comes back. docs/benchmarks.md gives the method."""

import json
import random
import statistics
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import rjieba
from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.indexing import IndexRequest, Progress
from app.replies import Answer
from app.requests import AskRequest
from app.service import Service
from audit.claims import without_markers
from evals import loop
from evals.datasets import FOLDS, Dataset
from groundwell import Principal
from groundwell.text.terms import STOP_WORDS, content_terms, fold, has_cjk, words

_FUNCTION_TAGS = "rxuypcd"
"""The first letters of the Chinese tagger's tags for pronouns, particles and the like."""


@dataclass(frozen=True, slots=True)
class Score:
    """The shares are of all the questions of one kind. `has_gold` is None where there is no right answer."""

    dataset: str
    kind: str
    questions: int
    answered: float
    abstained: float
    has_gold: float | None
    median_characters: float | None
    median_ms: float


@dataclass(frozen=True, slots=True)
class Case:
    question: str
    golds: list[str]
    withheld: frozenset[int] = frozenset()

    async def ask(self, service: Service, collection: str) -> Answer:
        kept = {"fold": sorted(set(range(FOLDS)) - self.withheld)} if self.withheld else None
        return await service.ask(AskRequest.of(question=self.question, collection=collection, filter=kept), Principal())

    def has_gold(self, answer: str) -> bool:
        return any(_comparable(gold) in _comparable(without_markers(answer)) for gold in self.golds)


def index_dataset(service: Service, dataset: Dataset, scratch: Path, progress: Progress) -> str:
    """Into a new collection, whose name it returns."""
    collection = uuid.uuid4().hex
    corpus = scratch / f"{collection}.jsonl"
    rows = (row.model_dump() | {"metadata": {"fold": row.fold}} for row in dataset.corpus)
    corpus.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    service.indexer.run(IndexRequest([corpus], collection), Principal(), progress)
    return collection


def measure(
    service: Service, dataset: Dataset, scratch: Path, sample: int | None, progress: Progress
) -> Iterator[Score]:
    collection = index_dataset(service, dataset, scratch, progress)
    for kind, cases in cases_of(dataset).items():
        if cases:
            chosen = random.Random(0).sample(cases, sample) if sample and sample < len(cases) else cases
            yield loop.run(_score(service, collection, dataset.name, kind, chosen, progress))


def as_keywords(question: str) -> str:
    """As someone would type it into a search box: no function words, capitals or punctuation."""
    if has_cjk(question):
        return " ".join(
            word for word, tag in rjieba.tag(question) if tag[0] not in _FUNCTION_TAGS and content_terms(word)
        )
    return " ".join(word for word in words(question) if word not in STOP_WORDS)


def print_scores(scores: list[Score]) -> None:
    table = Table("Set", "Questions", "n", "Answered", "Abstained", "Has gold", "Chars", "ms", box=None)
    for score in scores:
        shares = (
            "" if share is None else f"{share:.1%}" for share in (score.answered, score.abstained, score.has_gold)
        )
        sizes = ("" if size is None else f"{size:.0f}" for size in (score.median_characters, score.median_ms))
        table.add_row(Text(score.dataset), score.kind, str(score.questions), *shares, *sizes)
    Console(width=110).print(table)


def cases_of(dataset: Dataset) -> dict[str, list[Case]]:
    """An off-topic question is an answerable one, asked with its own article withheld. That needs titles."""
    folds = {row.id: row.fold for row in dataset.corpus if row.title}
    answerable = [row for row in dataset.questions if row.answerable]
    on_topic = [Case(row.question, row.answers) for row in answerable]
    off_topic = [
        Case(row.question, [], frozenset(folds[each] for each in row.doc_ids))
        for row in answerable
        if row.doc_ids and all(each in folds for each in row.doc_ids)
    ]

    def keywords(cases: list[Case]) -> list[Case]:
        return [Case(as_keywords(case.question) or case.question, case.golds, case.withheld) for case in cases]

    return {
        "answerable": on_topic,
        "answerable, as keywords": keywords(on_topic),
        "off-topic": off_topic,
        "off-topic, as keywords": keywords(off_topic),
        "unanswerable": [Case(row.question, []) for row in dataset.questions if row.answerable is False],
    }


async def _score(
    service: Service, collection: str, name: str, kind: str, cases: list[Case], progress: Progress
) -> Score:
    seconds, lengths, abstained, right = [], [], 0, 0
    for done, case in enumerate(cases, start=1):
        started = time.perf_counter()
        reply = await case.ask(service, collection)
        seconds.append(time.perf_counter() - started)
        abstained += reply.status == "abstained"
        if reply.answer is not None:
            lengths.append(len(reply.answer))
            right += case.has_gold(reply.answer)
        progress(f"{name}: {kind}", done, len(cases))
    return Score(
        dataset=name,
        kind=kind,
        questions=len(cases),
        answered=len(lengths) / len(cases),
        abstained=abstained / len(cases),
        has_gold=right / len(cases) if cases[0].golds else None,
        median_characters=statistics.median(lengths) if lengths else None,
        median_ms=round(1000 * statistics.median(seconds), 1),
    )


def _comparable(text: str) -> str:
    return " ".join(fold(text).split())
