"""Writes rows of cells as a Markdown table."""

import re
from collections.abc import Iterable, Sequence

from groundwell.text.terms import CJK

Row = Sequence[str]

_SPACE_IN_CJK = re.compile(rf"(?<=[{CJK}，。、；：（）]) (?=[{CJK}，。、；：（）])")


def one_line(text: str) -> str:
    return " ".join(text.split())


def unwrapped(lines: Iterable[str]) -> str:
    """Lines that were broken only to fit, joined again. Chinese takes no space at the break."""
    return _SPACE_IN_CJK.sub("", one_line(" ".join(lines)))


def as_table(rows: Sequence[Row]) -> str:
    """The first row is the header. Empty columns, and empty rows after the first, are left out."""
    width = max(map(len, rows), default=0)
    used = [at for at in range(width) if any(at < len(row) and row[at].strip() for row in rows)]
    if not used:
        return ""
    header, *body = ([one_line(row[at]).replace("|", "\\|") if at < len(row) else "" for at in used] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(used), *filter(any, body)])
