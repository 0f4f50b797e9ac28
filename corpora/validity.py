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
        elif name == MAX_AGE:
            plain[name] = _days(value)
        elif day := day_of(value):
            plain[name] = day.isoformat()
        elif name == "as_of" and MAX_AGE not in metadata:
            plain[name] = value  # Nothing depends on it, so "Q3 2026" may stand.
        else:
            raise ValueError(f"{name} is {str(value)[:40]!r}, which is not clearly one day; write it as YYYY-MM-DD")
    return plain


def day_of(written: object) -> date | None:
    """None unless it is clearly one day. It is read twice, with opposite guesses at what it leaves open."""
    text = str(written)
    guesses = ((datetime(1, 1, 1, tzinfo=UTC), False), (datetime(2, 3, 2, tzinfo=UTC), not text[:4].isdecimal()))
    try:
        days = {parser.parse(text, default=day, dayfirst=first, ignoretz=True).date() for day, first in guesses}
    except (ValueError, OverflowError):
        return None
    return days.pop() if len(days) == 1 else None


def _days(value: Any) -> float:
    try:
        days = float(value)
    except (TypeError, ValueError):
        days = math.nan
    if not 0 <= days < math.inf:
        raise ValueError(f"{MAX_AGE} must be a number of days")
    return days
