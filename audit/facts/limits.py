"""Reads the words that make an amount a bound, or two amounts a range."""

import math
import re
from dataclasses import replace
from itertools import pairwise

from audit.facts.value import Limit, Value
from groundwell.text.segments import Span

_MORE = (
    r"(?:more|greater|higher|longer|larger|older|heavier|bigger|wider|taller|later) than"
    r"|over|above|exceed(?:s|ed|ing)?|超过|高于|多于|大于"
)
_LESS = r"(?:less|fewer|lower|shorter|smaller|younger|lighter|cheaper) than|under|below|低于|少于|小于|不到|不足"
_NOT = r"(?:\bno|\bnot|cannot|n't|never)(?: \w+){0,2} |不[得能可应]?"
_OF = r"(?: \w+){0,6}?(?: (?:of|is|are))?:?"
_BEFORE = re.compile(
    rf"(?<![a-z])(?:(?P<upper>(?:{_NOT})(?:{_MORE})|{_LESS}|(?<!add )(?<!adds )up to|at most|within"
    r"|(?:limited to|capped at|tops out at)"
    rf"|(?:max(?:imum)?|limit){_OF}|[<≤]=?|(?:最多|最高|最长|最大|上限|限重?)\w{{0,4}}?)"
    rf"|(?:{_NOT})(?:{_LESS})|{_MORE}|at least|min(?:imum)?{_OF}|[>≥]=?|(?:至少|最少|最低|下限)\w{{0,4}}?) ?$",
    re.IGNORECASE,
)
_AFTER = re.compile(
    r"(?P<upper> or (?:less|fewer|under|below|younger)\b|以[下内]|之?内)"
    r"| (?:or|and) (?:more|over|above|older|later|newer|higher)\b|\+|及?以上"
)
JOINS_A_RANGE = re.compile(r" ?(?:[-–—~～]|to|through|至|到) ?")
_CHANGE = re.compile(
    r"\b(?:gr[eo]w|r[oia]+s[ei]|f[ea]ll|drop|[id][ne]creas|declin|reduc|cut|went|chang|jump|climb|improv|lower|up\b|down\b)"
    r"|[增减升降涨跌]",
    re.IGNORECASE,
)


def with_limits(values: list[Value], text: str) -> list[Value]:
    """ "From 200 to 230" is no range where something grew."""
    values = [_bounded(value, text) for value in values]
    for at, (first, second) in enumerate(pairwise(values)):
        if first.amount is None or second.amount is None or first.kind == "time" or first.dimension != second.dimension:
            continue
        before, between = (
            text[max(0, first.span.start - 40) : first.span.start],
            text[first.span.end : second.span.start],
        )
        joined = JOINS_A_RANGE.fullmatch(between) or (between == " and " and before.lower().endswith("between "))
        if between.strip() in ("±", "+/-"):
            limit = Limit(
                first.amount - second.amount, first.amount + second.amount, Span(first.span.start, second.span.end)
            )
            values[at] = replace(first, limit=limit)
        elif joined and first.amount < second.amount and not _CHANGE.search(before + between):
            limit = Limit(first.amount, second.amount, Span(first.span.start, second.span.end))
            values[at : at + 2] = replace(first, limit=limit), replace(second, limit=limit)
    return values


def _bounded(value: Value, text: str) -> Value:
    if value.amount is None or value.kind == "time":
        return value
    start, end = value.span
    if not (words := _BEFORE.search(text, max(0, start - 40), start) or _AFTER.match(text, end)):
        return value
    ends = (-math.inf, value.amount) if words["upper"] else (value.amount, math.inf)
    return replace(value, limit=Limit(*ends, Span(min(start, words.start()), max(end, words.end()))))
