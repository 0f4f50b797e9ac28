"""Finds the exact values in a text, and compares them by what they mean rather than how they are spelt."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from audit.numerals import CHINESE, DIGITS, ORDINALS, SCALES, WORDS, parse_numeral
from audit.report import FactKind
from audit.units import UNITS, Unit, any_of
from groundwell.text.segments import Span

PERIOD = "period"
"""The dimension of "per year" and "monthly"."""

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|(?-i:Mar(?:ch)?|May)|apr(?:il)?|june?|july?|aug(?:ust)?|sept?(?:ember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?<!\d)(?P<d>3[01]|[0-2]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<y>(?:1\d|2[01])\d\d)(?!\d)"
_ZH = "[\\d〇零一二三四五六七八九十]"
_DATES = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?<![\d-]){_YEAR}[-/.](?P<m>1[0-2]|0?\d)[-/.](?P<d>3[01]|[0-2]?\d)(?!\d)",
        rf"{_DAY} (?:of )?(?P<m>{_MONTH})(?:,? {_YEAR})?",
        rf"(?P<m>{_MONTH})\.? {_DAY}(?![:.,]\d)(?:,? {_YEAR})?",
        rf"(?P<m>{_MONTH}),? (?:of )?{_YEAR}",
        rf"(?:(?<=\bin )|(?<=\bby )|(?<=\bof )|(?<=\buntil )|(?<=\bfrom )|(?<=\bsince ))(?P<m>{_MONTH})",
        rf"(?:(?P<y>{_ZH}{{4}}) ?年 ?)?(?P<m>{_ZH}{{1,2}}) ?月(?: ?(?P<d>{_ZH}{{1,3}}) ?[日号])?",
        rf"(?<![\d,.])(?P<y>(?=[12一二]){_ZH}{{4}}) ?年",
    )
]
_TIME = re.compile(
    r"(?<![\d:.])(?P<zh>[上下中]午|早上|晚上)?(?P<h>2[0-4]|[01]?\d)"
    r"(?=:[0-5]\d(?!\d)| ?[ap]\.?m\b|点(?!\d+[^\d分]))(?:[:点](?:(?P<min>[0-5]\d)分?|(?P<half>半))?)?"
    r"(?: ?(?P<ap>[ap])(?:\.m\.|m\b))?",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"https?://[^\s<>()\[\]|\u3000-\uffff]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_CODE = re.compile(
    r"(?<![\w.-])(?:(?!(?:USD|EUR|GBP|CNY|RMB|CHF)\d)(?:[A-Za-z]+|[A-Z]+(?:-[A-Z]+)*-|[A-Za-z]{1,3}-(?=\d{3}))"
    r"\d\w*(?:[-.](?=\w*\d)\w+)*|\d+(?:\.\d+){2,})",
    re.ASCII,
)
_CURRENCY = any_of([name for name, unit in UNITS.items() if unit.kind == "money" and (len(name) < 4)] + ["百分之"])
_UNIT = rf"(?:{any_of(list(UNITS))})(?![a-z])"
_NUMERAL = rf"{DIGITS}|{WORDS}|{CHINESE}"
_AMOUNT = re.compile(
    rf"(?P<minus>(?<![^\s(:|])[-−](?=[\d$€£]))?(?:(?<![a-z])(?P<before>{_CURRENCY}) *)?(?P<numeral>{_NUMERAL})"
    rf"(?:st|nd|rd|th)?(?: ?(?P<scale>{any_of([name for name in SCALES if len(name) > 1 or not name.isascii()])}"
    rf"|(?<=\d)k|(?(before)[mb]|(?!)))(?![a-z米克]))?(?:[ \xa0-]?(?P<after>{_UNIT}))?",
    re.IGNORECASE,
)
_PERIODS = {"hour": "小时", "day": "[天日]", "week": "周|星期", "month": "个?月", "quarter": "季度", "year": "年"}
_PERIOD = re.compile(
    "|".join(
        rf"(?P<{name}>\b(?:per|each|every) {name}\b|\b{name.replace('day', 'dai')}ly\b|每(?:{chinese})(?!\d))"
        for name, chinese in _PERIODS.items()
    ),
    re.IGNORECASE,
)
_ROUGHLY = re.compile(r"(?:about|around|approx\w*\.?|roughly|nearly|almost|some|~|约|近|大概) ?$", re.IGNORECASE)
_COUNTED = re.compile("[个名位次件台人项种条家张份层倍类级间]")


@dataclass(frozen=True, slots=True)
class Value:
    """`meaning` is an amount in the base unit, a (year, month, day) with gaps, or a folded code.

    `figure` is the bare number as written. A `weak` value may be no value at all: "one of", "first", "一般".
    """

    kind: FactKind
    text: str
    span: Span
    meaning: float | str | tuple[float | None, ...]
    dimension: str = ""
    figure: float | None = None
    tolerance: float = 0.0
    weak: bool = False

    def agrees_with(self, stated: "Value") -> bool:
        """Whether saying this value is true to `stated`. It may be less precise, but never more."""
        mine, theirs = self.meaning, stated.meaning
        if isinstance(mine, tuple) and isinstance(theirs, tuple):
            return all(part is None or part == other for part, other in zip(mine, theirs, strict=True))
        if isinstance(mine, float) and isinstance(theirs, float) and self.dimension == stated.dimension:
            return math.isclose(mine, theirs, rel_tol=1e-12, abs_tol=self.tolerance)
        if self.figure is not None and self.figure == stated.figure:
            return not (self.dimension and stated.dimension)
        return isinstance(mine, str) and mine == theirs

    def is_rival_of(self, other: "Value") -> bool:
        """Whether one could be written in the other's place."""
        if self.kind == other.kind == "identifier":
            return _shape(self.text) == _shape(other.text)
        if self.kind == other.kind:
            exclusive = self.kind == "quantity" or PERIOD in (self.dimension, other.dimension)
            return not exclusive or self.dimension == other.dimension
        return False


def values_in(text: str) -> list[Value]:
    """In order of position. Each character belongs to at most one value."""
    found: list[Value] = []
    for finder in (_addresses, *map(_dates, _DATES), _times, _periods, _codes, _amounts):
        if new := list(finder(text)):
            found += [replace(value, text=value.span.of(text)) for value in new]
            characters = list(text)
            for start, end in (value.span for value in new):
                characters[start:end] = "\0" * (end - start)
            text = "".join(characters)
    return sorted(found, key=lambda value: value.span)


def _addresses(text: str) -> Iterator[Value]:
    for match in _ADDRESS.finditer(text):
        yield Value("identifier", "", Span(*match.span()), match[0].casefold().rstrip("/"))


def _codes(text: str) -> Iterator[Value]:
    for match in _CODE.finditer(text):
        yield Value("identifier", "", Span(*match.span()), re.sub(r"-|^v(?=\d+\.)", "", match[0].casefold()))


def _dates(form: re.Pattern[str]) -> Callable[[str], Iterator[Value]]:
    def part(written: str | None) -> float | None:
        if written and written[:3].lower() in _MONTHS:
            return _MONTHS.index(written[:3].lower()) + 1
        return parse_numeral(written) if written else None

    def find(text: str) -> Iterator[Value]:
        for match in form.finditer(text):
            year, month, day = (part(match.groupdict().get(name)) for name in "ymd")
            if year or month:
                yield Value("date", "", Span(*match.span()), (year, month, day), figure=None if month else year)

    return find


def _times(text: str) -> Iterator[Value]:
    for match in _TIME.finditer(text):
        hour, minute = int(match["h"]), 30 if match["half"] else int(match["min"] or 0)
        if match["ap"] or match["zh"]:
            late = (
                (match["ap"] or "").lower() == "p"
                or match["zh"] in ("下午", "晚上")
                or (match["zh"] == "中午" and hour != 11)
            )
            hour = hour % 12 + 12 * late
        yield Value(
            "time",
            "",
            Span(*match.span()),
            60.0 * hour + minute,
            "clock",
            figure=None if minute else int(match["h"]),
        )


def _periods(text: str) -> Iterator[Value]:
    for match in _PERIOD.finditer(text):
        yield Value("duration", "", Span(*match.span()), f"per {match.lastgroup}", PERIOD)


def _amounts(text: str) -> Iterator[Value]:
    """The first figure of a range, as in "3 to 5 days", takes the unit of the second."""
    matches = list(_AMOUNT.finditer(text))
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        number = parse_numeral(match["numeral"])
        if number is None or not math.isfinite(number):
            continue
        ranged = following and re.fullmatch(r" ?(?:[-–—~]|to|or|至|到) ?", text[match.end() : following.start()])
        suffix = following if following and ranged and not (match["after"] or match["scale"]) else match
        unit = UNITS.get((match["before"] or suffix["after"] or "").casefold(), Unit("number", ""))
        scale = SCALES.get((suffix["scale"] or "").lower(), 1.0)
        number = -number if match["minus"] else number
        span = Span(*match.span())
        if re.fullmatch(r"(?:1\d|2[01])\d\d", match[0]) and not unit.dimension and scale == 1:
            yield Value("date", "", span, (number, None, None), figure=number)
            continue
        rough = _ROUGHLY.search(text, max(0, span.start - 16), span.start) is not None
        step = _last_place(match["numeral"], rough) if rough or scale > 1 else 0.0
        size = scale * unit.size
        weak = not unit.dimension and _is_weak(match["numeral"].lower(), text[span.end : span.end + 1])
        yield Value(unit.kind, "", span, number * size, unit.dimension, number * scale, step * size / 2, weak)


def _last_place(numeral: str, rough: bool) -> float:
    """What a unit of the last digit that counts is worth. In a rough figure, closing zeros do not count."""
    whole, _, decimals = numeral.replace(",", "").partition(".")
    return 10.0 ** (-len(decimals) if decimals else rough * (len(whole) - len(whole.rstrip("0"))))


def _is_weak(numeral: str, following: str) -> bool:
    if numeral[0].isdecimal():
        return False
    if numeral.isascii():
        return numeral in ("one", "first") or (numeral in ORDINALS and following == ",")
    return numeral == "一" or not _COUNTED.match(following)


def _shape(code: str) -> str:
    return "address" if _ADDRESS.match(code) else re.sub(r"\d+", "0", re.sub("[a-z]+", "a", code.lower()))[:2]
