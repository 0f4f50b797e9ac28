"""Finds dates, times of day, quarters and frequencies."""

import re
from collections.abc import Callable, Iterator

from audit.facts.numerals import ORDINALS, parse_numeral
from audit.facts.value import PERIOD, Value
from groundwell.text.segments import Span
from groundwell.text.terms import fold

Finder = Callable[[str], Iterator[Value]]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|(?-i:Mar(?:ch)?|May)|apr(?:il)?|june?|july?|aug(?:ust)?|sept?(?:ember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY = r"(?<![\d:])(?P<d>3[01]|[0-2]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<y>(?:1\d|2[01])\d\d)(?!\d)"
_ZH = "[\\d〇零一二三四五六七八九十]"
_DATES = (
    rf"(?<![\d-]){_YEAR}[-/.](?P<m>1[0-2]|0?\d)[-/.](?P<d>3[01]|[0-2]?\d)(?:T(?=\d)|(?!\d))",
    rf"(?<![\d./-])(?P<d>3[01]|[0-2]?\d)(?P<either>[-/.])(?P<m>3[01]|[0-2]?\d)(?P=either){_YEAR}",
    rf"(?P<m>{_MONTH})\.? {_DAY}(?![:.,]\d)(?: ?,? {_YEAR})?",
    rf"{_DAY} (?:of )?(?P<m>{_MONTH})(?:,? {_YEAR})?",
    rf"(?P<m>{_MONTH}),? (?:of )?{_YEAR}",
    r"(?P<m>\b(?-i:January|February|(?<=\w )(?:March|May)(?! [A-Z])|April|June|July|August|September|October"
    r"|November|December)\b)",
    rf"(?:(?P<y>{_ZH}{{4}}) ?年 ?)?(?P<m>{_ZH}{{1,2}}) ?月份?(?: ?(?P<d>{_ZH}{{1,3}}) ?[日号])?",
    rf"(?<![\d,.])(?P<y>(?=[12一二]){_ZH}{{4}}) ?年",
)
_HALF_DAY = r" ?(?P<{}>[ap])(?:\.m\b\.?|m\b)"
_TIME = re.compile(
    r"(?<![\d:.])(?P<zh>[上下中]午|早上|晚上|凌晨)?(?P<h>2[0-4]|[01]?\d|(?(zh)[一二两三四五六七八九十]{1,2}|(?!)))"
    rf"(?:(?:[:：]|\.(?=\d\d ?[ap]\.?m\b))(?P<min>[0-5]\d|0)(?::[0-5]\d)?(?!\d)"
    r"|点(?:(?P<zh_min>[0-5]\d)分|(?P<half>半)|(?!\d))"
    r"|(?=(?: ?(?:[-–]|to|and) ?\d\d?(?::\d\d)?)? ?[ap]\.?m\b))"
    rf"(?:{_HALF_DAY.format('ap')}|(?= ?(?:[-–]|to|and) ?(?P<end>\d\d?)(?::\d\d)?{_HALF_DAY.format('end_ap')}))?"
    r"|\b(?P<word>noon|midday|midnight)\b",
    re.IGNORECASE,
)
_QUARTER = re.compile(r"\b((?a:first|second|third|fourth))[ -]quarter\b|第?([一二三四1-4])季度", re.IGNORECASE)
_PERIODS = {
    "hour": ("hourly", "小时"),
    "day": ("daily|nightly|every night", "[天日]"),
    "week": ("weekly", "周|星期"),
    "month": ("monthly", "个?月"),
    "quarter": ("quarterly", "季度"),
    "year": ("yearly|annual(?:ly)?|per annum", "年"),
}
_PERIOD = re.compile(
    "|".join(
        rf"(?P<{name}>(?:\b(?:per |each |every |(?<=once |wice |imes |days |ours )an? )|(?<=\d) an? |(?<=\d)/){name}\b"
        rf"|\b(?:{adverb})\b|每(?:{chinese}))"
        for name, (adverb, chinese) in _PERIODS.items()
    ),
    re.IGNORECASE,
)


def _dates(form: re.Pattern[str]) -> Finder:
    def part(written: str | None) -> float | None:
        if written and fold(written)[:3] in _MONTHS:
            return _MONTHS.index(fold(written)[:3]) + 1
        return parse_numeral(written) if written else None

    def find(text: str) -> Iterator[Value]:
        for match in form.finditer(text):
            year, month, day = (part(match.groupdict().get(name)) for name in "ymd")
            swapped = (year, day, month) if "either" in form.groupindex and (day or 0) <= 12 else None
            if year or month:
                meaning = swapped if swapped and (month or 0) > 12 else (year, month, day)
                yield Value("date", Span(*match.span()), meaning, figure=None if month else year, other_meaning=swapped)

    return find


def _times(text: str) -> Iterator[Value]:
    for match in _TIME.finditer(text):
        if match["word"]:
            yield Value("time", Span(*match.span()), 720.0 * (match["word"].lower() != "midnight"), "clock")
            continue
        written = hour = parse_numeral(match["h"]) or 0.0
        minute = 30 if match["half"] else int(match["min"] or match["zh_min"] or 0)
        if match["end"] and hour <= 12:  # "5 to 9 pm" starts in the same half of the day, and "11 to 2 pm" does not.
            hour = hour % 12 + 12 * ((match["end_ap"].lower() == "p") == (hour % 12 <= int(match["end"]) % 12))
        elif (match["ap"] or match["zh"]) and hour <= 12:
            late = match["ap"] in ("p", "P") or (
                match["zh"] in ("中午", "下午", "晚上") and (match["zh"], hour) not in (("中午", 11), ("晚上", 12))
            )
            hour = hour % 12 + 12 * late
        yield Value("time", Span(*match.span()), hour % 24 * 60 + minute, "clock", figure=None if minute else written)


def _quarters(text: str) -> Iterator[Value]:
    """As the code that "Q3" is."""
    for match in _QUARTER.finditer(text):
        number = ORDINALS[match[1].lower()] if match[1] else parse_numeral(match[2])
        yield Value("date", Span(*match.span()), f"q{number:.0f}")


def _periods(text: str) -> Iterator[Value]:
    for match in _PERIOD.finditer(text):
        yield Value(
            "duration", Span(match.start() + match[0].startswith(" "), match.end()), f"per {match.lastgroup}", PERIOD
        )


MOMENTS: list[Finder] = [*(_dates(re.compile(form, re.IGNORECASE)) for form in _DATES), _times, _quarters, _periods]
