"""Makes Markdown of a whole document's blocks: headings by their type, and text joined across breaks."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile, zip_longest

from corpora.readers.pdf.blocks import BREAK, Block, Word
from corpora.readers.pdf.grid import Table, with_tables
from corpora.readers.sheets import sheet_as_markdown
from corpora.readers.tables import unwrapped
from groundwell.text.segments import is_figure, segments

_LONGEST_HEADING = 150
_LEVELS = 5
_BULLET = re.compile(r"^(?:[•▪◦‣●○■·\ue000-\uf8ff] ?|[*–] )")
_LEADER = re.compile(r" ?(?:\. ?){5,}")
_AMOUNT = re.compile(r"[$€£¥]|\d\.\d\d\b|: ?\d[\d,]*(?: [A-Z]{3})?$")
_PAGE = "\0"
_ONLY_A_PAGE = re.compile(r"(?:page|of|[第页共\d\W])*", re.IGNORECASE)
_BROKEN = re.compile(rf"(\w+){BREAK} ?(\w*)")
_OPEN_ENDED = re.compile(rf"[\w,，、{BREAK}]$")


def as_markdown(pages: Sequence[list[Block] | str]) -> str:
    """A page is its blocks, or its text if that was recognised from a picture."""
    writer = _Writer([page if isinstance(page, list) else [] for page in pages])
    written = [[page] if isinstance(page, str) else writer.page(page, at) for at, page in enumerate(pages, start=1)]
    _join_paragraphs(written)
    if written:
        written[0] += writer.margins
    text = "".join("\n\n".join(filter(None, page)) + "\n\f\n" for page in written)
    return _mend_words(_LEADER.sub(" ", text))


class _Writer:
    def __init__(self, pages: list[list[Block]]) -> None:
        styles = Counter[tuple[float, bool]]()
        for word in (word for page in pages for block in page for word in block.words):
            styles[round(word.size, 1), word.bold] += len(word.text)
        self._body_size, self._body_bold = max(styles, key=styles.__getitem__, default=(0.0, False))
        sizes = Counter(round(block.size) for page in pages for block in page if self._is_heading(block))
        # A size that only the cover uses takes no level, except for the title's.
        self._heading_sizes = [size for size, count in sizes.items() if count > 1 or size == max(sizes)]
        margins = Counter(
            line
            for at, page in enumerate(pages, start=1)
            for line in {_pattern(block, at) for block in _at_the_edges(page)}
        )
        self._running = {
            line for line, count in margins.items() if count >= max(2, len(pages) / 3) and not _AMOUNT.search(line)
        }
        self.margins: dict[str, None] = {}
        self._last: tuple[Table, list[list[str]]] | None = None

    def page(self, blocks: list[Block], number: int) -> list[str]:
        """A running header or footer goes into `margins` instead, unless it is only a page number."""
        running = [block for block in _at_the_edges(blocks) if _pattern(block, number) in self._running]
        for block in running:
            if not _ONLY_A_PAGE.fullmatch(line := _pattern(block, number)):
                self.margins[line.replace(_PAGE, "").strip()] = None
        own = with_tables([block for block in blocks if block not in running])
        return [self._table(each) if isinstance(each, Table) else self._block(each) for each in own]

    def _block(self, block: Block) -> str:
        text = _text(block.words)
        if self._is_heading(block):
            level = sum(size > round(block.size) for size in self._heading_sizes) + 1
            return f"{'#' * min(level, _LEVELS)} {text}"
        return _BULLET.sub("- ", text)

    def _is_heading(self, block: Block) -> bool:
        stands_out = block.size > 1.12 * self._body_size or (
            block.bold and not self._body_bold and block.size > 0.85 * self._body_size
        )
        if not stands_out or len(block.lines) > 3:
            return False
        text = _text(block.words)
        return (
            len(text) <= _LONGEST_HEADING
            and not text.endswith((".", ",", ";", "。"))
            and sum(map(str.isalpha, text)) > 1
        )

    def _table(self, table: Table) -> str:
        """A table that goes on from the last page, or after a label, gets that table's header again."""
        rows = [[_text(cell) for cell in row] for row in table.rows]
        header = list(takewhile(lambda row: not any(map(is_figure, row)), rows[:2]))
        if not header and self._last and table.lines_up_with(self._last[0]):
            header = self._last[1]
            rows = header + rows
        self._last = table, header
        return sheet_as_markdown(rows, level=_LEVELS)


def _text(words: list[Word]) -> str:
    # A dash or slash that ends a line is part of a longer word, as in "737–" and "9".
    pairs = zip_longest(words, words[1:])
    glued = (
        (word.text, bool(after and after.base > word.base + word.size / 2 and word.text[1:].endswith(("–", "-", "/"))))
        for word, after in pairs
    )
    return unwrapped(["".join(text + " " * (not glue) for text, glue in glued)])


def _pattern(block: Block, page: int) -> str:
    """The line without the page's own number. Lines that differ in any other number are different lines."""
    return re.sub(rf"(?<![\d.,]){page}(?![\d.,])", _PAGE, _text(block.words), count=1)


def _at_the_edges(blocks: list[Block]) -> list[Block]:
    """The page's highest and lowest line, unless that is a table's row."""
    edges = []
    for extreme in (min, max) if blocks else ():
        height = extreme(block.bottom for block in blocks)
        line = [block for block in blocks if abs(block.bottom - height) < block.size / 2 and len(block.lines) == 1]
        others = [
            abs(block.bottom - height) / block.size for block in blocks if abs(block.bottom - height) >= block.size / 2
        ]
        edges += line if len(line) <= 3 and min(others, default=0) > 1.9 else []
    return edges


def _join_paragraphs(pages: list[list[str]]) -> None:
    """A sentence that runs on in the next column or page is moved back to where it began."""
    open_page: list[str] = []
    open_at = 0
    for page in pages:
        for at, text in enumerate(page):
            if open_page and text[:1].islower():
                end = len(text) if page is open_page else next(segments(text)).span.end
                open_page[open_at] += f" {text[:end]}"
                page[at] = text[end:].strip()
                if not page[at]:
                    open_page = open_page if _OPEN_ENDED.search(text) else []
                    continue
            is_prose = not page[at].startswith(("#", "|"))
            open_page, open_at = (page, at) if is_prose and _OPEN_ENDED.search(page[at]) else ([], 0)


def _mend_words(text: str) -> str:
    """A hyphen at a line's end stays before a capital, or if the document has the word so elsewhere."""
    hyphenated = set(re.findall(r"(?=\b(\w+-\w+))", text.lower())) if BREAK in text else set()

    def mended(broken: re.Match[str]) -> str:
        kept = f"{broken[1]}-{broken[2]}"
        return broken[1] + broken[2] if broken[2][:1].islower() and kept.lower() not in hyphenated else kept

    return _BROKEN.sub(mended, text).replace(BREAK, "-")
