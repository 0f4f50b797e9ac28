"""The results of regression runs. They name what differed and hold no answer's text, so erasure passes them by."""

import statistics
from collections import defaultdict
from datetime import datetime
from difflib import ndiff
from typing import Literal

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import Connection, insert, select

from groundwell.storage.tables import regression_runs

_RUNS_SHOWN = 30
_SLOWEST = 8


class CaseResult(BaseModel, frozen=True):
    """`spans` are names and milliseconds. `steps_before` are the names of the spans when it last passed."""

    name: str
    tags: list[str]
    faults: list[str]
    regressed: bool
    spans: list[tuple[str, float]]
    steps_before: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def trace_changes(self) -> list[str]:
        """The steps, each marked "+" if it is new and "-" if it is gone. Empty if they are the same."""
        steps = [name for name, _ in self.spans]
        return (
            [] if steps == self.steps_before else [each for each in ndiff(self.steps_before, steps) if each[0] != "?"]
        )


class Run(BaseModel, frozen=True):
    ran_at: datetime
    label: str
    cases: list[CaseResult]


class Rate(BaseModel, frozen=True):
    name: str
    passed: int
    cases: int


class SlowSpan(BaseModel, frozen=True):
    name: str
    median_ms: float
    slowest_ms: float
    slowest_case: str


class Dashboard(BaseModel, frozen=True, serialize_by_alias=True):
    """All but `runs` is of the newest run. `worse` are its regressions, and `failing` its other failures."""

    schema_: Literal["groundwell.regression.v1"] = Field("groundwell.regression.v1", alias="schema")
    dataset: str
    runs: list[Rate]
    tags: list[Rate]
    slowest: list[SlowSpan]
    worse: list[CaseResult]
    failing: list[CaseResult]


def keep_run(connection: Connection, tenant: str, dataset: str, run: Run) -> None:
    connection.execute(
        insert(regression_runs), {"tenant": tenant, "dataset": dataset, "run": run.model_dump(mode="json")}
    )


def datasets_of(connection: Connection, tenant: str) -> list[str]:
    named = select(regression_runs.c.dataset).where(regression_runs.c.tenant == tenant).distinct()
    return sorted(connection.scalars(named))


def runs_of(connection: Connection, tenant: str, dataset: str) -> list[Run]:
    """In order."""
    ours = select(regression_runs.c.run).where(regression_runs.c.tenant == tenant, regression_runs.c.dataset == dataset)
    return list(map(Run.model_validate, connection.scalars(ours.order_by(regression_runs.c.key))))


def dashboard_of(dataset: str, runs: list[Run]) -> Dashboard:
    cases = runs[-1].cases
    tags = sorted({tag for each in cases for tag in each.tags})
    timings: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for case in cases:
        for name, milliseconds in case.spans:
            timings[name].append((milliseconds, case.name))
    slow = [
        SlowSpan(
            name=name,
            median_ms=statistics.median(ms for ms, _ in each),
            slowest_ms=max(each)[0],
            slowest_case=max(each)[1],
        )
        for name, each in timings.items()
    ]
    return Dashboard(
        dataset=dataset,
        runs=[_rate(each.label or f"{each.ran_at:%Y-%m-%d %H:%M}", each.cases) for each in runs[-_RUNS_SHOWN:]],
        tags=[_rate(tag, [each for each in cases if tag in each.tags]) for tag in tags],
        slowest=sorted(slow, key=lambda each: -each.slowest_ms)[:_SLOWEST],
        worse=[each for each in cases if each.regressed],
        failing=[each for each in cases if each.faults and not each.regressed],
    )


def _rate(name: str, cases: list[CaseResult]) -> Rate:
    return Rate(name=name, passed=sum(not each.faults for each in cases), cases=len(cases))
