"""Finds the tables among a page's blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from corpora.readers.pdf.blocks import Block, Word, base_of

_LONGEST_CELL = 80
"""In words, as is the next."""
_LABEL = 8
_ROW_GAP = 4.0
"""In font sizes."""
_DATUM = re.compile(r"[^A-Za-z]*\d[^A-Za-z]*")

Column = tuple[float, float]
Cells = list[list[Word]]


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    columns: list[Column]
    rows: list[Cells]
    top: float

    @property
    def left(self) -> float:
        return self.columns[0][0]

    @property
    def right(self) -> float:
        return self.columns[-1][1]

    def lines_up_with(self, other: "Table") -> bool:
        pairs = zip(self.columns, other.columns, strict=False)
        return len(self.columns) == len(other.columns) and all(_overlap(*pair) > 0 for pair in pairs)


def with_tables(blocks: list[Block]) -> list[Block | Table]:
    """The page in order, each table where its first cell was drawn.

    Tables are found by position alone, since programs draw them by row, by column or at random.
    """
    prose = [block for at, block in enumerate(blocks) if block.is_prose and not _is_drawn_in_a_row(blocks, at)]
    parts = {block: [block] for block in blocks if block not in prose}
    anchors = [line for block in parts for line in block.lines if _is_anchor(block, line)]
    parts = {block: list(_unstacked(block, anchors)) for block in parts}
    rows = _rows([part for each in parts.values() for part in each])
    owners: dict[Block, Table] = {}
    at = 0
    while at < len(rows):
        end = _table_end(rows, at, prose)
        wide = [row for row in rows[at:end] if len(row) > 1]
        if len(wide) > 1 and not all(block.is_prose for row in wide for block in row):
            owners |= dict.fromkeys((block for row in rows[at:end] for block in row), _table(rows[at:end], wide))
            at = end
        else:
            at += 1
    found: list[Block | Table] = []
    for block in blocks:
        own = parts.get(block, [block])
        found += [owners.get(part, part) for part in own] if any(part in owners for part in own) else [block]
    return _top_first(_joined_lines(list(dict.fromkeys(found))))


def _is_drawn_in_a_row(blocks: list[Block], at: int) -> bool:
    """Whether a paragraph is a long cell: one drawn straight after or before a short block beside it."""
    block, neighbours = blocks[at], [*blocks[max(0, at - 1) : at], *blocks[at + 1 : at + 2]]
    return len(block.words) <= _LONGEST_CELL and any(
        not each.is_prose and each.is_level_with(block) for each in neighbours
    )


def _is_anchor(block: Block, line: list[Word]) -> bool:
    """Whether the line is surely a whole cell, and so marks a row."""
    return (len(block.lines) == 1 and len(line) <= _LABEL) or all(_DATUM.fullmatch(word.text) for word in line)


def _unstacked(block: Block, anchors: list[list[Word]]) -> Iterator[Block]:
    """A column that was drawn top to bottom looks like a paragraph, but several of its lines lie in rows."""
    heights = [base_of(line) for line in anchors] if len(block.lines) > 1 else []
    anchored = [
        at for at, line in enumerate(block.lines) if any(abs(base_of(line) - each) < block.size / 4 for each in heights)
    ]
    for start, end in pairwise(sorted({0, *anchored * (len(anchored) > 1), len(block.lines)})):
        yield Block(block.lines[start:end])


def _rows(blocks: list[Block]) -> list[list[Block]]:
    """Blocks at one height, from left to right. A tall cell joins the first row that it reaches."""
    rows: list[list[Block]] = []
    for block in sorted(blocks, key=lambda block: block.top):
        if rows and block.top < min(each.bottom for each in rows[-1]):
            rows[-1].append(block)
        else:
            rows.append([block])
    return [sorted(row, key=lambda block: block.left) for row in rows]


def _table_end(rows: list[list[Block]], start: int, prose: list[Block]) -> int:
    """A table runs on over a few short lone blocks, such as the label of a group of rows, but over no paragraph."""
    end, first = start, rows[start]
    for at in range(start, len(rows)):
        row = rows[at]
        if at > start:
            above, top = max(each.bottom for each in rows[at - 1]), min(each.top for each in row)
            extent = (first[0].left, first[-1].right)
            parted = any(
                above < each.bottom and each.top < top and _overlap(extent, (each.left, each.right)) > 0
                for each in prose
            )
            resized = not 0.75 < row[0].size / first[0].size < 1.33
            if parted or resized or top - above > _ROW_GAP * row[0].size:
                break
        if len(row) > 1:
            end = at + 1
        elif at == start or at - end > 1 or len(row[0].words) > _LABEL or row[0].size > 1.1 * first[0].size:
            break
    return end


def _joined_lines(items: list[Block | Table]) -> list[Block | Table]:
    """A label and its value, set far apart on one line, are read together."""
    joined: list[Block | Table] = []
    for item in items:
        last = joined[-1] if joined else None
        if (
            isinstance(last, Block)
            and isinstance(item, Block)
            and len(last.lines) == 1
            and item.is_level_with(last)
            and item.left > last.right
            and abs(item.top - last.top) < item.size / 2
        ):
            joined[-1] = Block([last.lines[0] + item.lines[0], *item.lines[1:]])
        else:
            joined.append(item)
    return joined


def _top_first(items: list[Block | Table]) -> list[Block | Table]:
    """A title is often drawn last. What lies straight above the first thing drawn goes before it."""
    first = next((item for item in items if isinstance(item, Table) or item.is_prose), None)
    if first is None:
        return items
    at = items.index(first)
    above = [
        item
        for item in items[at:]
        if isinstance(item, Block)
        and item.bottom < first.top
        and _overlap((first.left, first.right), (item.left, item.right)) > 0
    ]
    return [*items[:at], *sorted(above, key=lambda item: item.top), *(item for item in items[at:] if item not in above)]


def _table(rows: list[list[Block]], wide: list[list[Block]]) -> Table:
    columns = _columns(wide)
    table: list[Cells] = []
    for row in rows:
        cells: Cells = [[] for _ in columns]
        for place, block in enumerate(row):
            if len(row) == len(columns):
                cells[place] = block.words
                continue
            touched = [at for at, column in enumerate(columns) if _overlap(column, (block.left, block.right)) > 0]
            # Cells set too close to be told apart are parted by the columns of the other rows.
            crowded = len(touched) > 1 and len(row) > 1 and len(block.words) >= len(touched)
            for word in block.words:
                extent = (
                    (word.left, word.right) if crowded else (block.left, block.right if len(row) > 1 else block.left)
                )
                cells[max(range(len(columns)), key=lambda at: _overlap(columns[at], extent))].append(word)
        if table and _is_overflow(cells, table[-1]):
            for above, more in zip(table[-1], cells, strict=True):
                above += more
        else:
            table.append(cells)
    return Table(columns, table, rows[0][0].top)


def _columns(rows: list[list[Block]]) -> list[Column]:
    """Those of the rows with the most cells, and any more that other rows have in the gaps."""
    counts = Counter(map(len, rows))
    most = max(counts, key=lambda count: (counts[count] > 1, count))
    full = [row for row in rows if len(row) == most]
    middle = len(full) // 2
    columns = [
        (sorted(block.left for block in cells)[middle], sorted(block.right for block in cells)[middle])
        for cells in zip(*full, strict=True)
    ]
    for block in (block for row in rows if len(row) != most for block in row):
        if all(_overlap(column, (block.left, block.right)) < -block.size for column in columns):
            columns.append((block.left, block.right))
    return sorted(columns)


def _is_overflow(cells: Cells, above: Cells) -> bool:
    """Whether the row is only the second line of some cells of the row above."""
    filled = [(more, upper) for more, upper in zip(cells, above, strict=True) if more]
    close = all(upper and 0 < more[0].base - upper[-1].base < 1.45 * more[0].size for more, upper in filled)
    worded = not any(letter.isdigit() for more, _ in filled for word in more for letter in word.text)
    return close and worded and len(filled) < sum(map(bool, above)) and (not cells[0] or cells[0][0].text[0].islower())


def _overlap(one: Column, other: Column) -> float:
    """Negative for a gap."""
    return min(one[1], other[1]) - max(one[0], other[0])
