"""The metadata that says when a document is in force, and how long it counts as current."""

import math
from datetime import UTC, date, datetime
from typing import Any

from dateutil import parser

DATES = ("effective_from", "expires", "as_of")
SUPERSEDES, MAX_AGE = "supersedes", "max_age_days"
_NEVER = ("", "none", "false", "never")


def with_plain_validity(metadata: dict[str, Any]) -> dict[str, Any]:
    """With these names in one spelling, and their dates as YYYY-MM-DD. Raises ValueError if one is unclear."""
    plain = {}
    for written, value in metadata.items():
        name = written.lower().replace("-", "_").replace(" ", "_")
        if name not in (*DATES, SUPERSEDES, MAX_AGE):
            plain[written] = value
        elif str(value).strip().lower() in _NEVER:
            plain[name] = None
        elif name == SUPERSEDES:
            plain[name] = [str(each) for each in value] if isinstance(value, list) else str(value)
        else:
            plain[name] = _days(value) if name == MAX_AGE else _day(name, str(value)).isoformat()
    return plain


def _day(name: str, written: str) -> date:
    """Read twice, with opposite guesses at what it leaves open."""
    guesses = ((datetime(1, 1, 1, tzinfo=UTC), False), (datetime(2, 3, 2, tzinfo=UTC), not written[:4].isdecimal()))
    try:
        days = {parser.parse(written, default=day, dayfirst=first, ignoretz=True).date() for day, first in guesses}
    except (ValueError, OverflowError):
        days = set()
    if len(days) != 1:
        raise ValueError(f"{name} is {written[:40]!r}, which is not clearly one day; write it as YYYY-MM-DD")
    return days.pop()


def _days(value: Any) -> float:
    try:
        days = float(value)
    except (TypeError, ValueError):
        days = math.nan
    if not 0 <= days < math.inf:
        raise ValueError(f"{MAX_AGE} must be a number of days")
    return days
