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
_BROKEN = re.compile(rf"(\w+){BREAK} ?(\w*)")
_OPEN_ENDED = re.compile(rf"[\w,，、{BREAK}]$")


def as_markdown(pages: Sequence[list[Block] | str]) -> str:
    """A page is its blocks, or its text if that was recognised from a picture."""
    writer = _Writer([page for page in pages if isinstance(page, list)])
    written = [[page] if isinstance(page, str) else writer.page(page) for page in pages]
    _join_paragraphs(written)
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
        margins = Counter(line for page in pages for line in set(map(_pattern, _at_the_edges(page))))
        self._running = {line for line, count in margins.items() if count >= max(3, len(pages) / 3)}
        self._seen: set[str] = set()
        self._last: tuple[Table, list[list[str]]] | None = None

    def page(self, blocks: list[Block]) -> list[str]:
        edges = _at_the_edges(blocks)
        kept = [block for block in blocks if not any(block is each for each in edges) or not self._repeats(block)]
        return [self._table(each) if isinstance(each, Table) else self._block(each) for each in with_tables(kept)]

    def _repeats(self, block: Block) -> bool:
        """A running header or footer is kept once, and a page number never."""
        pattern = _pattern(block)
        repeats = pattern in self._running and (pattern in self._seen or pattern == "0")
        self._seen.add(pattern)
        return repeats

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


def _pattern(block: Block) -> str:
    return re.sub(r"\d+", "0", _text(block.words))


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
