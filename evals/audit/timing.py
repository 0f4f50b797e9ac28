"""Times the audit beside the same inference model, run on every sentence through sentence-transformers."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.indexing import Progress
from audit.auditor import Auditor
from audit.case import Case
from audit.claims import claims_in
from audit.options import AuditOptions
from evals import loop
from evals.latency import median_and_p95
from inference.models import Models

_WARM_UP = 2
_PEER_ANSWERS = 25
"""The first so many are also given to sentence-transformers, which takes seconds for each."""


@dataclass(frozen=True, slots=True)
class Timing:
    """`times_as_fast` compares the medians on the answers that both were given."""

    answers: int
    median_ms: float
    p95_ms: float
    sentence_transformers_median_ms: float
    times_as_fast: float


def time_audit(cases: Sequence[Case], models: Models, options: AuditOptions, progress: Progress) -> Timing:
    """One answer at a time, with no LLM. sentence-transformers reads each sentence against the evidence."""
    from inference.reference import ReferenceRunner

    auditor = Auditor(models, options)
    ours = _timed(lambda case: loop.run(auditor.begin().check(case)), cases, "Timing the audit", progress)
    reference = ReferenceRunner(models.english.verifier, "compare")

    def every_sentence(case: Case) -> object:
        evidence = "\n".join(item.text for item in case.evidence)
        return reference([(evidence, claim.written) for claim in claims_in(case.answer, "")] or [(evidence, "")])

    theirs = _timed(every_sentence, cases[:_PEER_ANSWERS], "Timing sentence-transformers", progress)
    median = statistics.median(theirs)
    return Timing(
        len(ours), *median_and_p95(ours), round(median), round(median / statistics.median(ours[: len(theirs)]), 1)
    )


def _timed(run: Callable[[Case], object], cases: Sequence[Case], stage: str, progress: Progress) -> list[float]:
    for case in cases[-_WARM_UP:]:
        run(Case("The sky is green.", case.evidence))
    times = []
    for done, case in enumerate(cases, start=1):
        started = time.perf_counter()
        run(case)
        times.append(1000 * (time.perf_counter() - started))
        progress(stage, done, len(cases))
    return times
