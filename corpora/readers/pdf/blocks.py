"""A page's characters, gathered into words, and those into blocks: a paragraph, a heading or a table's cell."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from groundwell.text.terms import has_cjk

BREAK = "\x02"
"""How PDFium gives a hyphen that ends a line."""
MARKER = re.compile(r"[•▪◦‣●○■·*–\-\ue000-\uf8ff]|\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z])[.)、]|\d{1,2}(?:\.\d{1,2})+")

_WORD = re.compile(rf"[^\s{BREAK}\0]+{BREAK}?")
_DIGITS = re.compile(r"\d+")
_BOLD = re.compile(rb"bold|black|heavy|demi|medi|cmbx", re.IGNORECASE)
_PROSE_LINE = 28
"""In bytes, so that a Chinese character counts as three letters."""
# Distances are in font sizes.
_RAISED = 0.2
_CELL_GAP = 0.9
_LINE_PITCH = 1.75
_WIDE_PITCH = 2.5
_LONG_LINE = 25


class Word(NamedTuple):
    """`left` and `right` run along the text, and `base`, its baseline, grows down the page."""

    text: str
    left: float
    right: float
    base: float
    size: float
    bold: bool


@dataclass(slots=True, eq=False)
class Block:
    lines: list[list[Word]]

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line]

    @property
    def left(self) -> float:
        return min(line[0].left for line in self.lines)

    @property
    def right(self) -> float:
        return max(line[-1].right for line in self.lines)

    @property
    def top(self) -> float:
        return base_of(self.lines[0]) - 0.8 * self.size

    @property
    def bottom(self) -> float:
        return base_of(self.lines[-1])

    @property
    def size(self) -> float:
        return _size(self.lines[0])

    @property
    def is_prose(self) -> bool:
        """Whether its lines are long, as a paragraph's are."""
        letters = sum(len(word.text.encode()) + 1 for line in self.lines[:-1] for word in line)
        return letters >= _PROSE_LINE * (len(self.lines) - 1) > 0

    def is_level_with(self, other: "Block") -> bool:
        return self.top < other.bottom and other.top < self.bottom

    @property
    def bold(self) -> bool:
        return all(word.bold for word in self.words)


def words_of(page: pdfium.PdfPage) -> Iterator[Word]:
    textpage = page.get_textpage()
    handle = textpage.raw
    text = "".join(chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF)) for at in range(textpage.count_chars()))
    matrix, box, font = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.create_string_buffer(128)
    x, y = ctypes.c_double(), ctypes.c_double()
    for match in _WORD.finditer(text):
        first, last = match.start(), match.end() - 1
        raw.FPDFText_GetMatrix(handle, first, matrix)
        raw.FPDFText_GetCharOrigin(handle, first, x, y)
        raw.FPDFText_GetLooseCharBox(handle, last, box)
        raw.FPDFText_GetFontInfo(handle, first, font, len(font), None)
        # Measured along the text's own direction, so that a page set sideways reads the same.
        length = math.hypot(matrix.a, matrix.b) or 1.0
        dx, dy = matrix.a / length, matrix.b / length
        right = max(box.left * dx, box.right * dx) + max(box.bottom * dy, box.top * dy)
        size = raw.FPDFText_GetFontSize(handle, first) * math.hypot(matrix.c, matrix.d) or 1.0
        base = x.value * dy - y.value * dx
        spelt = _DIGITS.sub(partial(_marked, handle, first, (dx, dy), base - _RAISED * abs(size)), match[0])
        spelt = spelt.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        yield Word(spelt, x.value * dx + y.value * dy, right, base, abs(size), bool(_BOLD.search(font.value)))
    textpage.close()


def _marked(textpage: object, word: int, along: tuple[float, float], line: float, digits: re.Match[str]) -> str:
    """Digits that stand above `line` get a caret, or "$500¹" would read as 5001."""
    x, y = ctypes.c_double(), ctypes.c_double()
    start = digits.end()
    while start > digits.start():
        raw.FPDFText_GetCharOrigin(textpage, word + start - 1, x, y)
        if x.value * along[1] - y.value * along[0] > line:
            break
        start -= 1
    return f"{digits.string[digits.start() : start]}^{digits.string[start : digits.end()]}".removesuffix("^")


def blocks_of(words: Iterator[Word]) -> list[Block]:
    blocks: list[Block] = []
    for run in _runs(words):
        if blocks and _continues(blocks[-1], run):
            blocks[-1].lines.append(run)
        else:
            blocks.append(Block([run]))
    return blocks


def _runs(words: Iterator[Word]) -> Iterator[list[Word]]:
    """Words that follow each other on a line with no more than a space between them."""
    run: list[Word] = []
    for word in words:
        if run:
            last = run[-1]
            size, gap = max(last.size, word.size), word.left - last.right
            after_marker = len(run) == 1 and MARKER.fullmatch(last.text) and word.text[0].isalpha()
            if (
                abs(word.base - last.base) > 0.6 * size
                or not -2 * size < gap < (4 if after_marker else _CELL_GAP) * size
            ):
                yield run
                run = []
        run.append(word)
    if run:
        yield run


def _continues(block: Block, run: list[Word]) -> bool:
    """Whether the run is the block's next line."""
    last, size = block.lines[-1], _size(run)
    ends = last[-1].text.endswith((".", "。", ":", "：", "?", "!"))
    # Long lines may be double-spaced.
    pitch = _WIDE_PITCH if last[-1].right - last[0].left > _LONG_LINE * size and not ends else _LINE_PITCH
    below = 0.6 * size < base_of(run) - base_of(last) < pitch * size
    if not below or run[0].left > last[-1].right or run[-1].right < last[0].left:
        return False
    if last[-1].text.endswith(BREAK):
        return True
    if abs(size - _size(last)) > 0.08 * size or (_is_labelled(run) and _is_labelled(block.lines[0])):
        return False
    if MARKER.fullmatch(run[0].text) and len(run) > 1 and not last[-1].text[-1].islower():
        return False
    if run[0].text[0].islower():
        return True
    if {_weight(run), _weight(last)} == {"bold", "plain"}:
        return False
    shift = run[0].left - last[0].left
    if abs(shift) > size / 4 and abs(shift + run[-1].right - last[-1].right) < size / 2:
        return not ends  # Centred lines have no edge to reach.
    # A line that stopped though the next word had room ends its paragraph.
    room = max(block.right, run[-1].right) - last[-1].right - 2 * size
    return room < (0 if ends or has_cjk(run[0].text) else run[0].right - run[0].left)


def _weight(line: list[Word]) -> str:
    share = sum(len(word.text) for word in line if word.bold) / sum(len(word.text) for word in line)
    return "bold" if share == 1 else "mixed" if share > 0.5 else "plain"


def _is_labelled(line: list[Word]) -> bool:
    return line[0].text[0].isupper() and any(word.text.endswith(":") for word in line[:3])


def _size(line: list[Word]) -> float:
    return max(line, key=lambda word: len(word.text)).size


def base_of(line: list[Word]) -> float:
    """That of the longest word, which is no footnote mark."""
    return max(line, key=lambda word: len(word.text)).base
