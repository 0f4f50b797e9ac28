"""Checks days of the week, and the times that are said of them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.numerals import parse_numeral
from audit.facts.outcome import Facts
from audit.facts.value import Value
from audit.statements import Statement
from groundwell.text.segments import Span
from groundwell.text.terms import is_negated

_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = (
    r"\b(?:(?a:(?:mon|tues|wednes|thurs|fri|satur|sun)days?)|(?-i:Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun))\b"
    r"|(?:周|星期)[一二三四五六日天]"
)
_DAYS = re.compile(
    rf"(?P<first>{_DAY})(?: ?(?:[-–至到]|to|through|thru|until) ?(?P<last>{_DAY}))?|(?P<working>\bweekdays?\b)"
    r"|(?P<weekend>\bweekends?\b|周末)|\b(?:every ?day|(?:seven|7) days a week)\b",
    re.IGNORECASE,
)
_ON = re.compile(r" (?:on|from|during) (?:the )?", re.IGNORECASE)
_DAYS_A_WEEK = re.compile(r"\b([2-7]|five|six|seven) days (?:a|per) week\b", re.IGNORECASE)
_WHILE = re.compile(r"\b(?:while|whereas|but)\b")
_EXCEPTS = re.compile(r"\b(?:closed?|except|excluding)\b|闭|休息", re.IGNORECASE)


class _Days(NamedTuple):
    span: Span
    days: frozenset[int]


def check_schedule(claim: Claim, evidence: Dossier, facts: Facts) -> None:
    text = claim.statement
    named, counted = _days_in(text), _DAYS_A_WEEK.search(text)
    if not named and not counted:
        return
    stated: dict[int, list[tuple[Value, Statement]]] = defaultdict(list)
    known: set[int] = set()
    for statement in evidence.all:
        if days := _days_in(statement.text):
            known.update(*(each.days for each in days))
            for day, times in _timetable(statement.text, days, statement.values).items():
                stated[day] += [(time, statement) for time in times]
    if counted and len(known) == parse_numeral(counted[1]):
        facts.spellings[Span(*counted.span())] = counted[0]
    excepts = _EXCEPTS.search(text) or (is_negated(text) and stated)
    if not (excepts and stated):
        facts.hints["days_agreed" if all(each.days <= known for each in named) else "days_absent"] += 1
    wrong = {}
    for day, times in _timetable(text, named, claim.values).items():
        for time in times if stated[day] and not excepts and len(times) % 2 == 0 else ():
            if agreeing := next((each for each, _ in stated[day] if time.agrees_with(each)), None):
                facts.spellings[time.span] = agreeing.text
            else:
                wrong[time] = stated[day][min(times.index(time), len(stated[day]) - 1)]
    for time, (expected, statement) in wrong.items():
        facts.spellings[time.span] = time.text
        facts.mismatch("time", time.text, expected.text, statement)


def _days_in(text: str) -> list[_Days]:
    found = []
    for match in _DAYS.finditer(text):
        first, last = (5, 6) if match["weekend"] else (0, 4 if match["working"] else 6)
        if match["first"]:
            first, last = _number(match["first"]), _number(match["last"] or match["first"])
        found.append(
            _Days(Span(*match.span()), frozenset((first + each) % 7 for each in range((last - first) % 7 + 1)))
        )
    return found


def _number(day: str) -> int:
    return _NAMES.index(day[:3].lower()) if day.isascii() else min("一二三四五六日天".index(day[-1]), 6)


def _timetable(text: str, days: Sequence[_Days], values: Sequence[Value]) -> dict[int, list[Value]]:
    """A run of times goes with the days that it is "on", or else with those before it. A later run overrides."""
    parts: list[_Days | Value] = [*days, *(each for each in values if each.kind == "time")]
    parts.sort(key=lambda each: each.span)
    turns = [each.end() for each in _WHILE.finditer(text)]
    runs = [list(run) for _, run in groupby(parts, lambda each: (type(each), bisect_right(turns, each.span.start)))]
    table: dict[int, list[Value]] = {}
    for at, run in enumerate(runs):
        if times := [each for each in run if isinstance(each, Value)]:
            after = runs[at + 1] if at + 1 < len(runs) else []
            times_first = at == 0 or (
                after and (isinstance(runs[0][0], Value) or _ON.fullmatch(text, run[-1].span.end, after[0].span.start))
            )
            theirs = (each for each in (after if times_first else runs[at - 1]) if isinstance(each, _Days))
            table |= {day: times for each in theirs for day in each.days}
    return table
