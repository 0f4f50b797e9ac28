"""Finds the exact values in a text."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from audit.facts.limits import JOINS_A_RANGE, with_limits
from audit.facts.moments import MOMENTS
from audit.facts.numerals import (
    CHINESE,
    DIGITS,
    DOTTED_GROUPS,
    MIXED,
    ORDINALS,
    SCALES,
    WORDS,
    parse_numeral,
    plain_digits,
)
from audit.facts.units import UNITS, Unit, any_of
from audit.facts.value import Value
from groundwell.text.segments import Span

_ADDRESS = re.compile(r"https?://[^\s<>()\[\]|\u3000-\uffff]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_VERSION = re.compile(
    rf"(?<![\w.-])(?:v\d+(?:\.\d+)+|(?!{DOTTED_GROUPS})\d+(?:\.\d+){{2,}}(?!,\d)"
    r"|(?<=ersion |elease )\d+(?:\.\d+)+)|(?<=版本)\d+\.\d+",
    re.ASCII | re.I,
)
_CODE = re.compile(
    r"(?<![\w.-])(?:(?!(?:USD|EUR|GBP|CNY|RMB|CHF)\d)(?:[A-Za-z]+|[A-Z]+(?:-[A-Z]+)*-|[A-Za-z]{1,3}-(?=\d{3}))"
    r"\d\w*(?:[-.](?=\w*\d)\w+)*|\d{3}-(?:\d{3}-\d|0)\d{3}\b)",
    re.ASCII,
)
_CURRENCY = any_of([name for name, unit in UNITS.items() if unit.kind == "money" and (len(name) < 4)] + ["百分之"])
_UNIT = rf"(?:{any_of(list(UNITS))})(?![a-z])"
_NUMERAL = rf"{MIXED}|{DIGITS}|{WORDS}|{CHINESE}|\ban?(?= (?:minute|hour|day|week|month|year|decade|century)\b)"
_AMOUNT = re.compile(
    rf"(?P<minus>(?<![^\s(:|为到至])[-−](?=[\d$€£]|\.\d))?(?:(?<![a-z])(?P<before>{_CURRENCY}) *)?"
    rf"(?P<inner_minus>(?(before)(?<=[$€£])[-−]|(?!)))?(?P<numeral>{_NUMERAL})"
    r"(?P<rank>(?:st|nd|rd|th)\b)?(?P<more>[多余](?=[万亿千]))?"
    rf"(?:[ -]?(?P<scale>{any_of([name for name in SCALES if len(name) > 1 or not name.isascii()])}"
    rf"|(?<=\d)k|(?(before)[mb]|(?!)))(?![a-z米克瓦]))?(?P<odd>[多余])?(?:[ \xa0-]{{0,2}}(?P<after>{_UNIT}))?",
    re.IGNORECASE,
)
ROUGHLY = re.compile(
    r"(?:about|around|approx\w*\.?|roughly|nearly|almost|some|close to|estimated|~|[约近]|大概) ?$", re.IGNORECASE
)
_NUMBERS_A_STEP = re.compile(
    r"\bsteps? (?:\d+(?:, | and |-| to | through ))*$|\0[-–]$|\b(?:19|20)\d\d[-–]$", re.IGNORECASE
)
"""Or ends a span of days or years: "April 18-26", "2018-19"."""
_LIST_NUMBER = re.compile(
    r"(?:^|(?<=[a-z]\.))\d\d?(?:[.)]? +[A-Z][a-zT]|[)）])|(?<=[(（])\d[)）]|(?<=\[)\d+(?:,\d+)*\]|\dD\b"
)
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_FRACTION = re.compile(rf"\b(?:(a|one|two|three)[ -]|(?=half))({'|'.join(_PARTS)})s?(?= of\b| the\b)", re.I | re.ASCII)
_COUNTED = re.compile("[个名位次件台人项种条家张份层倍类级间]")


def values_in(text: str) -> list[Value]:
    """In order of position. Each character belongs to at most one value."""
    found: list[Value] = []
    left = text
    for finder in (_addresses, *MOMENTS, _versions, _codes, _fractions, _amounts):
        if new := list(finder(left)):
            found += [replace(value, text=value.span.of(text)) for value in new]
            characters = list(left)
            for start, end in (value.span for value in new):
                characters[start:end] = "\0" * (end - start)
            left = "".join(characters)
    return with_limits(sorted(found, key=lambda value: value.span), text)


def _addresses(text: str) -> Iterator[Value]:
    for match in _ADDRESS.finditer(text):
        yield Value("identifier", Span(*match.span()), match[0].casefold().rstrip("/"))


def _versions(text: str) -> Iterator[Value]:
    for match in _VERSION.finditer(text):
        yield Value("version", Span(*match.span()), match[0].lstrip("vV"))


def _codes(text: str) -> Iterator[Value]:
    for match in _CODE.finditer(text):
        yield Value("identifier", Span(*match.span()), match[0].casefold().replace("-", ""))


def _fractions(text: str) -> Iterator[Value]:
    for match in _FRACTION.finditer(text):
        share = 100 * (parse_numeral(match[1] or "a") or 1) / _PARTS[match[2].lower()]
        yield Value("percentage", Span(match.start(), match.end()), share, "percent", step=5.0, rough=True)


def _amounts(text: str) -> Iterator[Value]:
    """The first figure of a range, as in "3 to 5 days", takes the unit of the second, and "$3-5" the reverse."""
    matches = list(_AMOUNT.finditer(text))
    for at, match in enumerate(matches):
        number = parse_numeral(numeral := match["numeral"].lower())
        if number is None or not math.isfinite(number):
            continue
        suffix = prefix = match
        if not (match["after"] or match["scale"]) and matches[at + 1 :][:1] and _joined(match, matches[at + 1]):
            suffix = matches[at + 1]
        if at and not match["before"] and not match["after"] and _joined(matches[at - 1], match):
            prefix = matches[at - 1]
        unit = UNITS.get((prefix["before"] or suffix["after"] or "").casefold(), Unit("number", ""))
        scale = SCALES.get((suffix["scale"] or "").lower(), 1.0)
        number, span = -number if match["minus"] or match["inner_minus"] else number, Span(*match.span())
        if re.fullmatch(r"(?:1\d|2[01])\d\d", match[0]) and not unit.dimension and scale == 1:
            yield Value("date", span, (number, None, None), figure=number, weak=text.startswith("s", span.end))
            continue
        about = bool(ROUGHLY.search(text, max(0, span.start - 16), span.start) or match["more"] or match["odd"])
        size = scale * unit.size
        yield Value(
            unit.kind,
            span,
            number * size,
            unit.dimension,
            figure=number * scale,
            step=_last_place(numeral if numeral[-1].isdecimal() else f"{abs(number):f}".rstrip("0").rstrip("."), about)
            * size,
            rough=about or scale > 12,
            weak=numeral in ("a", "an") or (not unit.dimension and _is_weak(numeral, text, span)),
        )


def _joined(first: re.Match[str], second: re.Match[str]) -> bool:
    between = first.string[first.end() : second.start()]
    and_after_between = between == " and " and first.string.endswith("etween ", 0, first.start())
    return bool(JOINS_A_RANGE.fullmatch(between)) or between == " or " or and_after_between


def _last_place(numeral: str, rough: bool) -> float:
    """What a unit of the last digit that counts is worth. In a rough figure, closing zeros do not count."""
    whole, _, decimals = plain_digits(numeral).partition(".")
    return 10.0 ** (-len(decimals) if decimals else rough * (len(whole) - len(whole.rstrip("0"))))


def _is_weak(numeral: str, text: str, span: Span) -> bool:
    if numeral[-1].isdecimal():
        return bool(
            _NUMBERS_A_STEP.search(text, max(0, span.start - 24), span.start) or _LIST_NUMBER.match(text, span.start)
        )
    if numeral.isascii():
        return numeral in ("one", "first", "half", "half a", "half an") or (
            numeral in ORDINALS and text.startswith(",", span.end)
        )
    return numeral == "一" or not _COUNTED.match(text, span.end)
