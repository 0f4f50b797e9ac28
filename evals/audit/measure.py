"""Cross-validates the first two layers: each answer is judged by a calibration that has not seen its source."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from app.indexing import Progress
from audit.conclusion import conclude
from audit.examination import Examination
from audit.report import AuditReport
from audit.verifier.calibration import Calibration
from audit.verifier.meaning import Reader
from evals.audit.fitting import Examined, examples_of, fit
from evals.audit.labelled import FOLDS, Labelled
from inference.manifest import fingerprint_of
from inference.models import Models

Judged = tuple[Labelled, AuditReport]
STRICTNESSES = (0.3, 0.4, 0.5, 0.6, 0.7)


@dataclass(frozen=True, slots=True)
class Score:
    """In percent. `caught` is of the unfaithful answers, and `false_alarms` of the faithful ones.

    `calibration_error` is how far `support` is on average from the share of faithful answers, with both kinds
    weighing the same. `curve` has `caught` and `false_alarms` at other strictnesses.
    """

    name: str
    answers: int
    caught: float
    false_alarms: float
    balanced_accuracy: float
    f1: float
    calibration_error: float
    curve: dict[float, tuple[float, float]]


def examine(answers: Sequence[Labelled], progress: Progress) -> list[Examined]:
    examined = []
    for done, each in enumerate(answers, start=1):
        examined.append((each, Examination(each.case)))
        progress("Checking facts", done, len(answers))
    return examined


def cross_validate(examined: Sequence[Examined], reader: Reader, strictness: float, progress: Progress) -> list[Judged]:
    judged: list[Judged] = []
    for fold in range(FOLDS):
        progress("Folds", fold, FOLDS)
        calibration = fit(examples_of([each for each in examined if each[0].fold != fold]), reader)
        judged += judge([each for each in examined if each[0].fold == fold], reader, calibration, strictness)
    progress("Folds", FOLDS, FOLDS)
    return judged


def judge(examined: Sequence[Examined], reader: Reader, calibration: Calibration, strictness: float) -> list[Judged]:
    return [
        (answer, conclude(answer.case, each.evidence, each.findings(reader, calibration, strictness), strictness))
        for answer, each in examined
    ]


def scores_of(judged: Sequence[Judged]) -> list[Score]:
    """For each data set, and for each of its tasks if it has several."""
    groups: dict[str, list[Judged]] = defaultdict(list)
    tasks = {(answer.dataset, answer.task) for answer, _ in judged}
    for answer, report in judged:
        groups[answer.dataset].append((answer, report))
        if sum(dataset == answer.dataset for dataset, _ in tasks) > 1:
            groups[f"{answer.dataset} {answer.task}"].append((answer, report))
    return [_score(name, groups[name]) for name in sorted(groups)]


def _score(name: str, judged: list[Judged]) -> Score:
    false = np.array([answer.hallucinated for answer, _ in judged])
    failed = np.array([not report.passed for _, report in judged])
    support = np.array([report.support for _, report in judged])
    # An issue such as a broken citation fails an answer at any strictness.
    anyway = np.array(
        [
            any(
                each.severity == "error" and (each.claim is None or report.claims[each.claim].verdict == "grounded")
                for each in report.issues
            )
            for _, report in judged
        ]
    )

    def rates(refused: np.ndarray) -> tuple[float, float]:
        return _percent(refused[false].sum(), false.sum()), _percent(refused[~false].sum(), (~false).sum())

    caught, false_alarms = rates(failed)
    weights = np.where(false, 0.5 / max(false.sum(), 1), 0.5 / max((~false).sum(), 1))
    gaps = np.bincount(np.minimum(support * 5, 4).astype(int), weights * (support - ~false))
    return Score(
        name,
        len(judged),
        caught,
        false_alarms,
        round((caught + 100 - false_alarms) / 2, 1),
        _percent(2 * (failed & false).sum(), failed.sum() + false.sum()),
        _percent(np.abs(gaps).sum(), 1),
        {each: rates(anyway | (support < each)) for each in STRICTNESSES},
    )


def _percent(part: float, whole: float) -> float:
    return round(100 * float(part) / float(whole or 1), 1)


def print_scores(scores: Sequence[Score]) -> None:
    table = Table("Data set", "Answers", "Caught", "False alarms", "Balanced", "F1", "Calibration error", box=None)
    curve = Table("Caught / false alarms at strictness", *map(str, STRICTNESSES), box=None)
    for each in scores:
        figures = (
            each.answers,
            each.caught,
            each.false_alarms,
            each.balanced_accuracy,
            each.f1,
            each.calibration_error,
        )
        table.add_row(each.name, *map(str, figures))
        curve.add_row(each.name, *(f"{caught:.0f} / {alarms:.0f}" for caught, alarms in each.curve.values()))
    Console().print(table, "", curve)


@contextmanager
def remembering_reader(models: Models, work: Path) -> Iterator[Reader]:
    """What the models have said is kept in `work` for the next run, also if this one is interrupted."""
    reader, file = Reader(models), work / f"readings-{fingerprint_of(models.english, models.multilingual)}.json"
    if file.exists():
        inferred, similar = json.loads(file.read_bytes())
        reader.inferred = {tuple(pair): tuple(scores) for pair, scores in inferred}
        reader.similar = {tuple(pair): score for pair, score in similar}
    try:
        yield reader
    finally:
        work.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([list(reader.inferred.items()), list(reader.similar.items())]))
