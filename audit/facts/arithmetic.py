"""Works out whether a value follows from the evidence's by one step that the claim names."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from itertools import combinations, permutations
from statistics import fmean

from audit.facts.mentions import scales_in
from audit.facts.value import Value
from audit.statements import Statement

SUM = r"\btotal|\bsum\b|combined|together|adds? up|\bin all\b|\bboth\b|overall|\bplus\b|including|[共总]|合计"
MEAN = r"average|\bmean\b|平均"
_DIFFERENCE = (
    r"\bby\b|\b(?:more|less|fewer|up|down|left|ago|rest|gap|(?:high|low|long|short|fast|slow|cheap|old|earli|lat)er)\b"
    r"|er than|differen|creas|chang|remain"
    r"|\bsav|\bgr[eo]w|\br[oi]se|\bf[ea]ll|drop|declin|reduc|[增减升降涨跌多少剩差高低]"
)
_APPLIES_A_RATE = rf"{SUM}|discount|\boff\b|interest|tax|\bsav|\bafter\b|\bcomes? to\b|[折税息]"
_SHARE = r"\bof\b|share|rate|ratio|margin|percentage|proportion|[占率比]"
_RATIO = rf"{MEAN}|\bper (?!day|week|month|year|night)|\beach\b|每"
_OPERANDS = 12
_DAYS_IN = {"second": 86_400.0, "month": 12 / 365.25}
"""A day, in each base unit of time."""

Step = Callable[[float, float], float]
_STEPS: list[tuple[str, Step]] = [
    (SUM, lambda a, b: a + b),
    (MEAN, lambda a, b: (a + b) / 2),
    (_DIFFERENCE, lambda a, b: a - b),
]
_PERCENT_STEPS: list[tuple[str, Step]] = [
    (_DIFFERENCE, lambda a, b: 100 * (a - b) / b),
    (_SHARE, lambda a, b: 100 * a / b),
]


def follows(value: Value, claim: str, closest: Sequence[Statement], known: Sequence[Value], now: datetime) -> bool:
    """`known` are the question's values and the claim's others, which are checked in their own turn."""
    stated = [each for statement in closest for each in statement.values]
    operands = [each for each in (*known, *stated) if each.amount and not each.weak and each.kind != "time"][:_OPERANDS]
    if value.kind == "date":
        return any(map(value.agrees_with, _later_days([*known, *stated])))
    sizes = {1.0, *(size for each in closest if each.is_row for size in scales_in(each.evidence.text))}
    results = [each * size for each in _results(value, claim, operands, known) for size in sizes]
    if value.kind == "duration":
        results += _intervals(value, [*known, *stated], now)
    return any(comes_to(value, result) for result in results)


def comes_to(value: Value, result: float) -> bool:
    """To the digits written, which must be enough to tell a result from a coincidence. Words carry the sign."""
    result = abs(result) if (value.amount or 0) > 0 else -abs(result)
    return value.rounds(result, 0.05)


def _results(value: Value, claim: str, operands: list[Value], named: Sequence[Value]) -> Iterator[float]:
    """A product or a rate needs its second operand `named`, or any two figures might excuse a wrong one."""
    says = partial(_says, claim)
    alike, percent = ([step for cue, step in steps if says(cue)] for steps in (_STEPS, _PERCENT_STEPS))
    for first, second in permutations(operands, 2):
        a, b, count = first.amount or 1.0, second.amount or 1.0, second.figure or 1.0
        fits = first.dimension == value.dimension or not (first.dimension and value.dimension)
        if first.dimension == second.dimension:
            yield from (
                step(a, b) for step in [*(alike if fits else ()), *(percent if value.kind == "percentage" else ())]
            )
            if not value.dimension and b != 1 and says(r"\btimes\b|ratio|倍"):
                yield a / b
        elif first.dimension == value.dimension and second.kind == "percentage":
            if second in named or says(_APPLIES_A_RATE):
                yield from (a * b / 100, a * (1 - b / 100), a * (1 + b / 100))
        elif first.dimension == value.dimension and count != 1:
            if not second.dimension and says(r"\bleft\b|remain|剩"):
                yield a - count * first.size
            if second in named or says(SUM):
                yield a * count
            if says(_RATIO):
                yield a / count
    for three in combinations([each.amount or 0.0 for each in operands if each.dimension == value.dimension], 3):
        yield from (function(three) for cue, function in ((SUM, sum), (MEAN, fmean)) if says(cue))


@lru_cache(maxsize=16)  # Each is asked for every pair of operands, of every value in the claim.
def _says(claim: str, cue: str) -> bool:
    return re.search(cue, claim, re.IGNORECASE) is not None


def _later_days(values: Sequence[Value]) -> Iterator[Value]:
    """Each day, after each number of days. One without a year is taken to be in no leap year."""
    for day, length in permutations(values[:_OPERANDS], 2):
        if (
            isinstance(day.meaning, tuple)
            and length.dimension == "second"
            and not length.limit
            and (length.amount or 0) >= 86_400
        ):
            year, month, number = day.meaning
            with contextlib.suppress(ValueError, OverflowError):
                later = date(int(year or 2001), int(month or 0), int(number or 0)) + timedelta(
                    seconds=length.amount or 0
                )
                yield replace(day, meaning=(year and later.year, later.month, later.day), other_meaning=None)


def _intervals(value: Value, values: Sequence[Value], now: datetime) -> list[float]:
    """Between two dates, a date and today, or two times of day, in the value's base unit."""
    days = [each.meaning for each in values if isinstance(each.meaning, tuple) and each.meaning[0]][:_OPERANDS]
    times = [each.amount for each in values if each.kind == "time" and each.amount is not None][:_OPERANDS]
    found = [60 * ((end - start) % 1440) for start, end in combinations(times, 2) if value.dimension == "second"]
    for first, second in combinations([*days, (now.year, now.month, now.day)], 2):
        if all((*first, *second)):
            try:
                one, other = (date(*(int(part or 1) for part in each)) for each in (first, second))
            except ValueError:
                continue
            found.append((one - other).days * _DAYS_IN.get(value.dimension, 0.0))
        if value.dimension == "month":
            found.append(12 * ((first[0] or 0) - (second[0] or 0)))
    return found
