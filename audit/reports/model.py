"""What a grounding report holds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from audit.report import AuditReport


class Change(BaseModel, frozen=True):
    """What has become of a document that an answer rests on. `quotes_stand`: it still has the quoted words."""

    source: str
    state: Literal["changed", "gone", "out_of_force"]
    quotes_stand: bool


class Entry(BaseModel, frozen=True):
    """One answer. `sources` names its evidence by number. If `withheld`, the reader may not see its text."""

    id: str
    status: str
    asked_at: datetime | None = None
    question: str = ""
    answer: str | None = None
    attempts: int = 1
    audit: AuditReport | None = None
    sources: dict[int, str] = {}
    changes: list[Change] = []
    withheld: bool = False


class Tally(NamedTuple):
    """All that the rates need of one answer. `codes` are those of every draft."""

    status: str
    codes: tuple[str, ...]
    attempts: int = 1
    day: date | None = None
    channels: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


class Rates(BaseModel, frozen=True):
    """Each count is of answers."""

    answers: int
    statuses: dict[str, int]
    codes: dict[str, int]
    channels: dict[str, int]
    sources: dict[str, int]
    regenerated: int
    regenerations: int

    @classmethod
    def of(cls, tallies: Counter[Tally]) -> "Rates":
        def count(names_of: Callable[[Tally], Iterable[str]]) -> dict[str, int]:
            totals = Counter({name: sum(each.values()) for name, each in _statuses_by(names_of, tallies).items()})
            return dict(totals.most_common())

        return cls(
            answers=tallies.total(),
            statuses=count(lambda each: [each.status]),
            codes=count(lambda each: each.codes),
            channels=count(lambda each: each.channels),
            sources=count(lambda each: each.sources),
            regenerated=sum(times for each, times in tallies.items() if each.attempts > 1),
            regenerations=sum(times * max(0, each.attempts - 1) for each, times in tallies.items()),
        )


def _statuses_by(names_of: Callable[[Tally], Iterable[str]], tallies: Counter[Tally]) -> dict[str, dict[str, int]]:
    statuses: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for each, times in tallies.items():
        for name in dict.fromkeys(names_of(each)):
            statuses[name][each.status] += times
    return statuses


class Summary(Rates, frozen=True):
    """`rates` are the statuses as shares. The rest break the statuses down by channel and source, and all by day."""

    rates: dict[str, float]
    by_channel: dict[str, dict[str, int]]
    by_source: dict[str, dict[str, int]]
    by_day: dict[date, Rates]

    @classmethod
    def of(cls, tallies: Counter[Tally]) -> "Summary":
        whole, days = Rates.of(tallies), defaultdict[date, Counter[Tally]](Counter)
        for each, times in tallies.items():
            if each.day:
                days[each.day][each] = times
        return cls(
            **dict(whole),
            rates={status: round(count / whole.answers, 4) for status, count in whole.statuses.items()},
            by_channel=_statuses_by(lambda each: each.channels, tallies),
            by_source=_statuses_by(lambda each: each.sources, tallies),
            by_day={day: Rates.of(days[day]) for day in sorted(days)},
        )


class Unanswered(BaseModel, frozen=True):
    question: str
    times: int


class BadRow(BaseModel, frozen=True):
    line: int
    reason: str


class GroundingReport(BaseModel, frozen=True, serialize_by_alias=True):
    """`summary` counts every answer, while the lists may stop at a limit. `outdated_count` is of all."""

    schema_: Literal["groundwell.report.v1"] = Field("groundwell.report.v1", alias="schema")
    title: str
    summary: Summary
    entries: list[Entry]
    unanswered: list[Unanswered] = []
    outdated: list[Entry] = []
    outdated_count: int = 0
    bad_rows: list[BadRow] = []
