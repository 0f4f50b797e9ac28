"""A numbered piece of text that an answer may cite."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

ChannelName = Literal["knowledge", "data", "web", "memory"]
Standing = Literal["company", "user", "external"]


@dataclass(frozen=True, slots=True)
class Rows:
    """The rows that a text holds of a longer table, counted from 1."""

    first: int
    last: int
    total: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """`start` and `end` count code points in the stored document.

    Rows from the middle of a table have its caption and header put before them, so `text` always ends with that
    span and is otherwise equal to it. `document_key` links whatever is derived from `text` to its document.
    `truncated` marks a result that was cut off. `max_age_days` after `as_of`, the text is stale.
    `score` compares the hits of one search. A tool leaves `id` to the turn.
    """

    id: int = 0
    channel: ChannelName = "knowledge"
    trust: Standing = "company"
    source: str = ""
    title: str = ""
    headings: tuple[str, ...] = ()
    version: int | None = None
    url: str | None = None
    as_of: datetime | None = None
    max_age_days: float | None = None
    text: str
    truncated: bool = False
    page: int | None = None
    rows: Rows | None = None
    start: int | None = None
    end: int | None = None
    document_key: int | None = None
    score: float | None = None

    @property
    def place(self) -> str:
        """What the text stands under, such as "Handbook > Leave"."""
        return place_of(self.title, self.headings)


def place_of(title: str, headings: tuple[str, ...]) -> str:
    return " > ".join(dict.fromkeys(name for name in (title, *headings) if name))
