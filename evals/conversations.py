"""How well follow-ups retrieve, and what tracing and storing a turn cost."""

import random
import statistics
import time
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.table import Table

from app.indexing import Progress
from app.requests import AskRequest, Said
from app.service import Service
from app.turn.journal import Journal
from app.turn.run import in_its_conversation
from app.turn.world import World
from evals.answers import index_dataset
from evals.datasets import Dataset, QuestionRow
from evals.ndcg import ndcg_at_10
from groundwell import Principal
from groundwell.errors import InvalidInputError
from groundwell.tracing import Trace

_TIMED = 200
_TURNS_IN_A_SESSION = 10


@dataclass(frozen=True, slots=True)
class Score:
    """nDCG@10 by the last question alone, and with its history."""

    kind: str
    questions: int
    alone: float
    with_history: float


@dataclass(frozen=True, slots=True)
class Report:
    """The times are medians."""

    scores: list[Score]
    storing_ms: float
    storing_in_a_session_ms: float


async def measure(service: Service, dataset: Dataset, scratch: Path, sample: int | None, progress: Progress) -> Report:
    judged, generator = [each for each in dataset.questions if each.doc_ids], random.Random(0)
    follow_ups = [each for each in judged if each.history]
    if not follow_ups:
        raise InvalidInputError(f"No question of {dataset.name} has both a history and doc_ids.")
    # A conversation's first question, asked at the end of another conversation.
    changes = [
        each.model_copy(update={"history": generator.choice(follow_ups).history}) for each in judged if not each.history
    ]
    collection, scores = index_dataset(service, dataset, scratch, progress), []
    for kind, rows in (("follow-ups", follow_ups), ("changes of topic", changes)):
        pairs = []
        for row in (chosen := generator.sample(rows, min(sample or len(rows), len(rows)))):
            pairs.append([await _ndcg(service, collection, row, history) for history in ([], row.history)])
            progress(kind.capitalize(), len(pairs), len(chosen))
        if pairs:
            scores.append(
                Score(kind, len(pairs), *(round(statistics.fmean(each), 3) for each in zip(*pairs, strict=True)))
            )
    questions = [each.question for each in judged[: min(sample or _TIMED, _TIMED)]]
    return Report(scores, *[await _overhead(service, collection, questions, each, progress) for each in (False, True)])


async def _ndcg(service: Service, collection: str, row: QuestionRow, history: list[Said]) -> float:
    request = AskRequest(question=row.question, collection=collection, history=history)
    world = World(service.turn_parts, Principal(), Journal())
    inquiry = await in_its_conversation(request, world, await world.open(""))
    (search,) = service.catalogue.channels["knowledge"].tools
    result = await search.run({"query": inquiry.query}, replace(inquiry, search=replace(inquiry.search, limit=20)))
    return ndcg_at_10(list(dict.fromkeys(each.source for each in result.evidence)), dict.fromkeys(row.doc_ids, 1))


async def _overhead(
    service: Service, collection: str, questions: list[str], in_sessions: bool, progress: Progress
) -> float:
    """All of a turn's time that is not spent planning, searching, quoting, drafting or auditing."""
    extra = []
    for number, question in enumerate(questions):
        session = f"{number // _TURNS_IN_A_SESSION}" if in_sessions else None
        request, trace = AskRequest(question=question, collection=collection, session_id=session), Trace()
        start = time.time_ns()
        await service.ask(request, Principal(), trace)
        whole, root = time.time_ns() - start, trace.spans[0].span_id
        work = (each for each in trace.spans if each.parent_id == root and each.name not in ("open", "recall"))
        extra.append((whole - sum(each.end - each.start for each in work)) / 1e6)
        progress("Timing in sessions" if in_sessions else "Timing", len(extra), len(questions))
    return round(statistics.median(extra), 2)


def print_report(report: Report) -> None:
    table = Table("nDCG@10", "Questions", "Last question alone", "With history", box=None)
    for each in report.scores:
        table.add_row(each.kind, str(each.questions), f"{each.alone:.3f}", f"{each.with_history:.3f}")
    cost = f"Tracing and storing add {report.storing_ms} ms; in a session, {report.storing_in_a_session_ms} ms."
    Console(highlight=False).print(table, cost)
