"""What a real LLM's answers are like before the audit and after it, judged by gold spans and not by the auditor."""

import random
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.table import Table
from sqlalchemy import select

from app.indexing import Progress
from app.service import Service
from app.turn.drafting import declines
from evals import loop
from evals.answers import Case, cases_of, index_dataset
from evals.datasets import Dataset
from groundwell.errors import SettingsError
from groundwell.storage.tables import turns
from inference.chat import Reply

_KINDS = ("answerable", "off-topic", "unanswerable")


@dataclass(frozen=True, slots=True)
class Trial:
    """With the gate off, the user gets the `first_draft`. Either text is None where nothing is answered."""

    kind: str
    question: str
    golds: list[str]
    first_draft: str | None
    delivered: str | None
    attempts: int


def measure_gate(service: Service, dataset: Dataset, scratch: Path, sample: int, progress: Progress) -> list[Trial]:
    if service.llm is None:
        raise SettingsError("This measures an LLM's drafts. Set GROUNDWELL_LLM__BASE_URL and GROUNDWELL_LLM__MODEL.")
    collection, cases = index_dataset(service, dataset, scratch, progress), cases_of(dataset)
    chosen = [
        (kind, each) for kind in _KINDS for each in random.Random(0).sample(cases[kind], min(sample, len(cases[kind])))
    ]

    async def run() -> list[Trial]:
        trials = []
        for done, (kind, case) in enumerate(chosen, start=1):
            answer = await case.ask(service, collection)
            with service.database.read() as connection:
                record = connection.execute(select(turns.c.record).where(turns.c.id == answer.turn_id)).scalar_one()
            draft = Reply(**record["journal"].get("draft.1", {"text": ""}))
            first = draft.text if draft.text and not declines(draft) else None
            trials.append(Trial(kind, case.question, case.golds, first, answer.answer, answer.attempts))
            progress("Asking", done, len(chosen))
        return trials

    return loop.run(run())


def print_trials(trials: list[Trial]) -> None:
    table = Table("Questions", "n", "Right, off", "Right, on", "Other, off", "Other, on", "Right ones lost", box=None)
    for kind in dict.fromkeys(each.kind for each in trials):
        pairs = [(_grade(each, each.first_draft), _grade(each, each.delivered)) for each in trials if each.kind == kind]
        counts = (sum(pair[gate] == grade for pair in pairs) for grade in ("right", "other") for gate in (0, 1))
        lost = sum(off == "right" != on for off, on in pairs)
        table.add_row(kind, *map(str, (len(pairs), *counts, lost)))
    Console().print(table)


def _grade(trial: Trial, text: str | None) -> str:
    return "none" if text is None else "right" if Case(trial.question, trial.golds).has_gold(text) else "other"
