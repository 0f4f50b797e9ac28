"""Works out whether a value follows from the evidence's by one step that the claim names."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from itertools import combinations, permutations
from statistics import fmean

from audit.facts.mentions import scales_in
from audit.facts.value import Value
from audit.statements import Statement

SUM = r"\btotal|\bsum\b|combined|together|\bin all\b|\bboth\b|overall|\bplus\b|including|[共总]|合计"
MEAN = r"average|\bmean\b|平均"
_DIFFERENCE = (
    r"\bby\b|\b\w+er\b(?= than|\W*$)|\b(?:more|less|fewer|up|down|left|ago|rest|gap)\b|differen|creas|chang|remain|"
    r"\bsav|\bgr[eo]w|\br[oi]se|\bf[ea]ll|drop|declin|reduc|[增减升降涨跌多少剩差高低]"
)
_SHARE = r"\bof\b|share|rate|ratio|margin|percentage|proportion|[占率比]"
_RATIO = rf"{MEAN}|\bper\b|\beach\b|\btimes\b|ratio|[每倍]"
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
_MIXED_STEPS: list[tuple[str, Step]] = [
    (rf"{SUM}|\bcosts?\b|\bfor\b", lambda a, b: a * b),
    (_RATIO, lambda a, b: a / b),
]


def follows(value: Value, claim: str, closest: Sequence[Statement], known: Sequence[Value], now: datetime) -> bool:
    """`known` are the values of the claim and the question that need no proof."""
    stated = [each for statement in closest for each in statement.values]
    operands = [each for each in (*known, *stated) if each.amount and not each.weak and each.kind != "time"][:_OPERANDS]
    sizes = {1.0, *(size for each in closest if each.is_row for size in scales_in(each.evidence.text))}
    results = [each * size for each in _results(value, claim, operands) for size in sizes]
    if value.kind == "duration":
        results += _intervals(value, [*known, *stated], now)
    return any(comes_to(value, result) for result in results)


def comes_to(value: Value, result: float) -> bool:
    """To the digits written, which must be enough to tell a result from a coincidence. Words carry the sign."""
    result = abs(result) if (value.amount or 0) > 0 else -abs(result)
    return value.rounds(result) and abs((value.amount or 0) - result) <= 0.05 * abs(result)


def _results(value: Value, claim: str, operands: list[Value]) -> Iterator[float]:
    alike, percent, mixed = (
        [step for cue, step in steps if re.search(cue, claim, re.IGNORECASE)]
        for steps in (_STEPS, _PERCENT_STEPS, _MIXED_STEPS)
    )
    for first, second in permutations(operands, 2):
        a, b = first.amount or 1.0, second.amount or 1.0
        if first.dimension == second.dimension:
            if first.dimension == value.dimension or not (first.dimension and value.dimension):
                yield from (step(a, b) for step in alike)
            if value.kind == "percentage":
                yield from (step(a, b) for step in percent)
        if first.dimension == value.dimension and second.kind == "percentage":
            yield from (a * b / 100, a * (1 - b / 100), a * (1 + b / 100))
        elif first.dimension == second.dimension:
            yield from [a / b] * bool(not value.dimension and b != 1 and re.search(_RATIO, claim, re.IGNORECASE))
        elif first.dimension == value.dimension and second.figure != 1:
            yield from (step(a, second.figure or 1.0) for step in mixed)
    for statement_values in combinations(
        [each.amount or 0.0 for each in operands if each.dimension == value.dimension], 3
    ):
        if re.search(SUM, claim, re.IGNORECASE):
            yield sum(statement_values)
        if re.search(MEAN, claim, re.IGNORECASE):
            yield fmean(statement_values)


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
