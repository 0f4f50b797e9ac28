"""What a grounding report holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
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
    codes: Sequence[str]
    attempts: int = 1
    day: date | None = None
    channels: Sequence[str] = ()
    sources: Sequence[str] = ()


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
    def of(cls, tallies: Sequence[Tally]) -> "Rates":
        def count(groups: Iterable[Iterable[str]]) -> dict[str, int]:
            return dict(Counter(name for group in groups for name in dict.fromkeys(group)).most_common())

        return cls(
            answers=len(tallies),
            statuses=count([each.status] for each in tallies),
            codes=count(each.codes for each in tallies),
            channels=count(each.channels for each in tallies),
            sources=count(each.sources for each in tallies),
            regenerated=sum(each.attempts > 1 for each in tallies),
            regenerations=sum(max(0, each.attempts - 1) for each in tallies),
        )


class Summary(Rates, frozen=True):
    """`rates` are the statuses as shares. The rest break the statuses down by channel and source, and all by day."""

    rates: dict[str, float]
    by_channel: dict[str, dict[str, int]]
    by_source: dict[str, dict[str, int]]
    by_day: dict[date, Rates]

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> "Summary":
        whole, days = Rates.of(tallies), defaultdict(list)
        channels: dict[str, Counter[str]] = {name: Counter() for name in whole.channels}
        sources: dict[str, Counter[str]] = {name: Counter() for name in whole.sources}
        for each in tallies:
            if each.day:
                days[each.day].append(each)
            for counts in (
                *map(channels.__getitem__, set(each.channels)),
                *map(sources.__getitem__, set(each.sources)),
            ):
                counts[each.status] += 1
        return cls(
            **dict(whole),
            rates={status: round(count / len(tallies), 4) for status, count in whole.statuses.items()},
            by_channel={name: dict(counts) for name, counts in channels.items()},
            by_source={name: dict(counts) for name, counts in sources.items()},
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
