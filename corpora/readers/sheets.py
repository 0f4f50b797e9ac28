"""Finds the tables in a sheet as people lay it out: titles above, notes below, several stacked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from corpora.readers.tables import Row, as_table, one_line
from groundwell.text.segments import is_figure

_LONGEST_CAPTION = 120
_LOOK_AHEAD = 20
_DIGIT = re.compile(r"\d")
_NO_VALUE = ("n/a", "na", "tbd", "unknown", "pending")


@dataclass(slots=True)
class _Table:
    """`above` has the lines between the last table and this one, an empty one for each empty row."""

    above: list[str]
    header: list[Row]
    rows: list[Row] = field(default_factory=list)


def sheet_as_markdown(grid: Sequence[Row], level: int = 3) -> str:
    """Captions become headings from `level` down. The nearest also goes into the header, for its period and unit."""
    rows = [[one_line(cell) for cell in row] for row in grid]
    tables: list[_Table] = []
    loose: list[Row] = []
    width = max((sum(map(bool, row)) for row in rows), default=0)
    for at, row in enumerate(rows):
        last = tables[-1] if tables else None
        if _is_loose(row, width, in_table=last is not None and not loose):
            loose.append(row)
            continue
        if (
            last
            and not last.rows
            and not any(map(any, loose))
            and _continues_header(last, row, rows[at + 1 : at + _LOOK_AHEAD])
        ):
            last.header.append(row)
        elif last is None or (last.rows and _starts_anew(last, loose, row)):
            titled = not any(map(is_figure, row)) or _names_columns_by_figures(row, rows[at + 1 : at + 2])
            tables.append(_Table([_line(each) for each in loose], [row] * titled, [] if titled else [row]))
        else:
            last.rows += [*filter(any, loose), row]
        loose = []
    blocks = [block for table in tables for block in _blocks(table, level)]
    return "\n\n".join([*blocks, *filter(None, map(_line, loose))])


def _names_columns_by_figures(row: Row, below: Sequence[Row]) -> bool:
    """Under an empty corner, or as a rising series of three or more: "Product, 10, 20, 50"."""
    series = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 10]
    rising = len(series) == len(row) - 1 > 2 and series == sorted(set(series)) and not is_figure(row[0])
    return rising or any(each and each[0] and not row[0] for each in below)


def _line(row: Row) -> str:
    return ", ".join(filter(None, row))


def _is_loose(row: Row, width: int, *, in_table: bool) -> bool:
    """An empty row, a lone cell, or outside a table two words far apart: "In millions ... 2023"."""
    filled = [at for at, cell in enumerate(row) if cell]
    if len(filled) != 2 or in_table:
        return len(filled) < 2
    return width >= 4 and not any(map(is_figure, row)) and filled[1] - filled[0] > 1 and filled[0] == 0


def _continues_header(table: _Table, row: Row, following: Sequence[Row]) -> bool:
    """A row of names under a header with gaps, and above figures."""
    if len(table.header) not in (1, 2) or any(is_figure(cell) or cell.casefold() in _NO_VALUE for cell in row):
        return False
    gaps = any(cell and not above for cell, above in zip(row[1:], table.header[-1][1:], strict=False))
    named_figures = any(cell and is_figure(below) for each in following for cell, below in zip(row, each, strict=False))
    return named_figures and (gaps or not row[0])


def _starts_anew(table: _Table, loose: list[Row], row: Row) -> bool:
    """Whether the row is the header of another table."""
    if row in table.header:
        return True
    if any(map(is_figure, row)):
        return False
    recent = table.rows[-_LOOK_AHEAD:]
    columns = {at: [each[at] for each in recent if at < len(each) and each[at]] for at, cell in enumerate(row) if cell}
    unlike = [bool(column) and _differs(row[at], column) for at, column in columns.items()]
    if not loose:
        return sum(unlike) > 1 and not row[0] and [*map(bool, row)] in ([*map(bool, each)] for each in table.header)
    wider = any(
        not column and not any(any(each[at : at + 1]) for each in table.header) for at, column in columns.items()
    )
    captioned = not any(loose[0]) and any(map(any, loose))
    return any(unlike) or wider or captioned


def _differs(cell: str, column: list[str]) -> bool:
    """A name or a year where there were figures, or a word where there were dates or codes."""
    if cell.casefold() in _NO_VALUE or not cell.strip("-–—"):
        return False
    return all(map(is_figure, column)) or (not _DIGIT.search(cell) and all(map(_DIGIT.search, column)))


def _blocks(table: _Table, level: int) -> Iterator[str]:
    groups = [list(lines) for filled, lines in groupby(table.above, bool) if filled]
    caption = list(takewhile(_is_title, reversed(groups[-1])))[::-1] if groups else []
    if caption:
        del groups[-1][-len(caption) :]
    for lines in filter(None, groups):
        yield f"{'#' * level} {', '.join(lines)}" if all(map(_is_title, lines)) else "\n\n".join(lines)
    header = _merged(table.header)
    if caption:
        yield f"{'#' * (level + 1)} {', '.join(caption)}"
        first = min(at for row in (header, *table.rows[:_LOOK_AHEAD]) for at, cell in enumerate(row) if cell)
        header += [""] * (first + 1 - len(header))
        said = ", ".join(caption)[-2 * _LONGEST_CAPTION :]
        header[first] = f"{header[first]} ({said})" if header[first] else said
    yield as_table([header, *table.rows])


def _is_title(line: str) -> bool:
    return len(line) <= _LONGEST_CAPTION and not re.search(r"[.。]$|^(?:\(\w\)|\*|Notes?:|Source:|注[:：])", line)


def _merged(header: list[Row]) -> list[str]:
    """Several rows as one. A name in an upper row spans the named columns to its right."""
    merged = list(header[-1]) if header else []
    for upper in reversed(header[:-1]):
        merged += [""] * (len(upper) - len(merged))
        spanning = ""
        for at, below in enumerate(merged):
            own = upper[at] if at < len(upper) else ""
            spanning = own or spanning
            merged[at] = " ".join(dict.fromkeys((spanning, below))).strip() if own or below else ""
            spanning = spanning if below and at else ""
    return merged
