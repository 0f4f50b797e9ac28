"""Word, OpenDocument, RTF, EPUB and workbooks, through anydoc. Its hosted OCR uploads files, and is never used."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

import anydoc
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from corpora.document import Reading
from corpora.readers.delimited import read_delimited
from corpora.readers.html import read_html
from corpora.readers.sheets import sheet_as_markdown
from corpora.readers.source import ENCRYPTED, Source
from corpora.readers.tables import as_table, one_line
from corpora.readers.word import prepared
from groundwell.errors import InvalidInputError

_GROUPED = re.compile(r"(?!\d{3},\d{3},)[-(]?\d{1,3}(?:,\d{3})+(?:\.\d+)?\)?")
"""Not "101,102,103", which may be a list."""
_LARGE_WORKBOOK = 10_000_000
_LAYOUT_CELL = 600
"""A table with a longer cell is laying out a page."""


def read_document(source: Source) -> Reading:
    if source.name.lower().endswith(".doc") and _is_markup(source):
        return read_html(source)
    data, margins = prepared(source.data)
    document = parse(replace(source, data=data))
    notes = (f"Note {number}: {_flat(note.blocks)}" for number, note in enumerate(document.notes, start=1))
    return source.reading("\n\n".join([*_markdown(document.blocks), *notes, *margins]))


def read_workbook(source: Source) -> Reading:
    """Cells read as they are shown, except that plain numbers lose their thousands separators."""
    if source.name.lower().endswith(".xls") and (_is_table_markup(source) or _is_delimited(source)):
        # Many programs export HTML or delimited text under the name .xls.
        return read_html(source) if _is_markup(source) else read_delimited(source)
    if _unpacked_size(source.data) > _LARGE_WORKBOOK:
        return source.reading("\n\n".join(_large_sheets(source)))
    blocks = parse(source).blocks
    parts = []
    if blocks and blocks[0].kind == "table":  # anydoc names the sheets only if there are several.
        names = CalamineWorkbook.from_filelike(io.BytesIO(source.data)).sheet_names
        parts += [f"## {name}" for name in names if len(names) == 1]
    for block in blocks:
        if block.table:
            rows = [
                [cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell for cell in row]
                for row in _grid(block.table)
            ]
            parts.append(sheet_as_markdown(rows))
        else:
            parts += _markdown([block])
    return source.reading("\n\n".join(parts))


def _unpacked_size(data: bytes) -> int:
    """Of the cells, without any pictures."""
    if not data.startswith(b"PK"):
        return len(data)
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return sum(part.file_size for part in package.infolist() if part.filename.endswith(".xml"))


def _large_sheets(source: Source) -> Iterator[str]:
    """anydoc needs a gigabyte for a large sheet. Calamine needs a fraction, but gives values without formats."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).iter_rows()
            grid = [[f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
            yield f"## {sheet.name}\n\n{sheet_as_markdown(grid)}"
            source.progressed()


def parse(source: Source) -> anydoc.Document:
    try:
        return anydoc.to_document(
            source.data, anydoc.format_from_bytes(source.data) or anydoc.format_from_path(source.name)
        )
    except anydoc.EncryptedError as error:
        raise InvalidInputError(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise InvalidInputError(f"is too large once unpacked ({error.limit}); split it") from error


def _is_table_markup(source: Source) -> bool:
    return _is_markup(source) and b"<table" in source.data.lower()


def _is_delimited(source: Source) -> bool:
    lines = (line for line in source.data[:10_000].splitlines() if re.search(rb"[\t;,]", line))
    return not source.data.startswith((b"PK", b"\xd0\xcf")) and not _is_markup(source) and len(list(lines)) > 1


def _is_markup(source: Source) -> bool:
    return source.data[:200].lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<")


def _markdown(blocks: Sequence[anydoc.Block]) -> Iterator[str]:
    for block in blocks:
        if block.table:
            yield from _table(block.table)
        elif block.list:
            yield "\n".join(_items(block.list))
        elif block.blocks:
            yield from _markdown(block.blocks)
        elif block.kind == "code_block":
            yield f"```\n{block.text}\n```"
        elif text := (block.text or _inline(block.content)).strip():
            yield f"{'#' * block.level} {one_line(text)}" if block.level else text


def _items(items: anydoc.List, indent: str = "") -> Iterator[str]:
    for number, item in enumerate(items.items, start=items.start):
        marker = f"- {item.marker_label}" if item.marker_label else "-" if items.marker == "bullet" else f"{number}."
        yield f"{indent}{marker} {_flat([block for block in item.blocks if not (block.list or block.table)])}"
        for block in item.blocks:
            if block.list:
                yield from _items(block.list, f"{indent}  ")
            elif block.table:
                yield from ("", *_table(block.table), "")


def _table(table: anydoc.Table) -> Iterator[str]:
    rows = _grid(table)
    cells = [slot.cell for row in table.grid for slot in row if slot.cell]
    nests = any(block.table for cell in cells for block in cell.blocks)
    if (
        nests
        or len(rows) < 2
        or (table.kind == "layout" and any(len(cell) > _LAYOUT_CELL for row in rows for cell in row))
    ):
        yield from (part for cell in cells for part in _markdown(cell.blocks))
    elif all(sum(map(bool, row)) < 2 for row in rows):
        yield from (cell for row in rows for cell in row if cell)
    else:
        # A first row that is one cell across the table is its title.
        titled = sum(map(bool, rows[0])) == 1 and bool(rows[0][0])
        yield from (rows[0][0], as_table(rows[1:])) if titled else (as_table(rows),)


def _grid(table: anydoc.Table) -> list[list[str]]:
    """A cell merged downwards is repeated, so that each row says what it belongs to."""
    rows: list[list[str]] = []
    for slots in table.grid:
        row = []
        for at, slot in enumerate(slots):
            cell, above = slot.cell, slot.origin_row
            repeats = above is not None and slot.origin_col == at
            row.append(_flat(cell.blocks) if cell else rows[above][at] if above is not None and repeats else "")
        rows.append(row)
    return rows


def _flat(blocks: Sequence[anydoc.Block]) -> str:
    return one_line(" ".join(_markdown(blocks)))


def _inline(content: Sequence[anydoc.Inline] | None) -> str:
    """The words, without emphasis or link targets. Text that is struck out no longer holds, and says so."""
    pieces = []
    for inline in content or ():
        if inline.kind == "line_break":
            pieces.append("\n")
        elif inline.kind == "checkbox":
            pieces.append("☒" if inline.checked else "☐")
        else:
            text = inline.text or _inline(inline.content)
            pieces.append(f"~~{text}~~" if inline.style and inline.style.strike and text.strip() else text)
    return "".join(pieces)
