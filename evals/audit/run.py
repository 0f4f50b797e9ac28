"""The steps of `eval audit`."""

import random
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from app.indexing import Progress
from audit.options import AuditOptions
from audit.verifier.calibration import read_calibration
from evals.audit.fitting import examples_of, fit
from evals.audit.labelled import read_labelled, training_pairs
from evals.audit.measure import Score, cross_validate, examine, judge, print_scores, remembering_reader, scores_of
from evals.audit.timing import Timing, time_audit
from groundwell.errors import InvalidInputError
from inference.models import Models

_TIMED = 200


@dataclass(frozen=True, slots=True)
class Plan:
    """`held_out`: judge with the calibration in use, which has not seen these answers, and fit nothing."""

    path: Path
    work: Path
    held_out: bool = False
    fit_to: Path | None = None
    timed: str | None = None


@dataclass(frozen=True, slots=True)
class Result:
    scores: list[Score]
    timing: Timing | None


def measure(plan: Plan, models: Models, options: AuditOptions, progress: Progress) -> Result:
    answers = read_labelled(plan.path)
    if plan.timed:
        cases = [each.case for each in answers if plan.timed in (each.dataset, f"{each.dataset} {each.task}")]
        if not cases:
            raise InvalidInputError(f"--time {plan.timed}: name a data set, or a data set and one of its tasks.")
        return Result(
            [], time_audit(random.Random(0).sample(cases, min(_TIMED, len(cases))), models, options, progress)
        )
    examined = examine(answers if plan.held_out else [*answers, *training_pairs()], progress)
    with remembering_reader(models, plan.work) as reader:
        if plan.held_out:
            judged = judge(examined, reader, read_calibration(options.calibration), options.strictness)
        else:
            judged = cross_validate(examined, reader, options.strictness, progress)
        if plan.fit_to:
            plan.fit_to.write_text(fit(examples_of(examined), reader).model_dump_json() + "\n", encoding="utf-8")
    return Result(scores_of(judged), None)


def print_result(result: Result) -> None:
    if timing := result.timing:
        Console(highlight=False).print(
            f"{timing.answers} answers: median {timing.median_ms:.0f} ms, p95 {timing.p95_ms:.0f} ms.\n"
            f"sentence-transformers: median {timing.sentence_transformers_median_ms} ms, "
            f"{timing.times_as_fast} times ours on the same answers."
        )
    else:
        print_scores(result.scores)
