"""Cuts a document into chunks that follow its headings and sentences, and fit the encoder."""

import hashlib
import re
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from corpora.document import Document
from groundwell.evidence import Rows, place_of
from groundwell.text.language import language_of
from groundwell.text.segments import Segment, Span, heading_of, is_qualifier, leads_in, segments, trimmed
from inference.encoders import SentenceEncoder
from inference.model import Model

_VERSION = 2
_FEWEST_ROWS = 4
_WIDEST_CHUNK = 600
"""In tokens, as is the next."""
_CAPTION_TOKENS = 60
_LONGEST_CAPTION = 160
_LONGEST_HEADING = 300
_LONGEST_WORD = 100
_WORDS_KEPT = 200_000
_SHORT_CODE = 400
_DEEPEST_INDENT = 40
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_FENCE = re.compile(r"(?:`{3,20}|~{3,20})\w{0,20}")
_RULE = re.compile(r"^[ \t]*+\|[ \t|:-]*+$", re.MULTILINE)
_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")

_Section = tuple[tuple[str, ...], list[Segment]]
"""A heading path, and the segments under it."""
_Piece = tuple[Segment, int]
"""A segment, and its tokens."""


class _Table(NamedTuple):
    opening: str
    rows: list[int]


class Chunk(NamedTuple):
    """`text` is the span of the document. One that starts amid a table or code begins with what opens that."""

    start: int
    end: int
    text: str
    headings: tuple[str, ...]
    page: int | None
    rows: Rows | None
    language: str
    digest: bytes


def embedded_text(title: str, headings: tuple[str, ...], text: str) -> str:
    """What the encoder reads: the chunk, after those of its headings that it does not open with."""
    opening = text[:400]
    place = place_of("", tuple(name for name in (title, *headings) if name not in opening))
    return _without_markup(f"{place}\n{text}" if place else text)


def _title(document: Document) -> str:
    return "" if document.title_is_name else document.title


def _without_markup(text: str) -> str:
    """Link targets and table borders take many tokens and say nothing."""
    text = _LINK_TARGET.sub("]", text)
    return _RULE.sub("", text).replace("|", " ") if "|" in text else text


class _Tokens(dict[str, int]):
    """Tokens by word. Tokenizers part text at white space first, so a text has as many as its words together."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __missing__(self, word: str) -> int:
        return self._model.count([word])[0]

    def learn(self, words: set[str]) -> None:
        if len(self) > _WORDS_KEPT:
            self.clear()
        short = [word for word in words.difference(self) if len(word) <= _LONGEST_WORD]
        self.update(zip(short, self._model.count(short), strict=True))

    def count(self, text: str) -> int:
        return sum(map(self.__getitem__, _without_markup(text).split()))


class Chunker:
    def __init__(self, encoder: SentenceEncoder) -> None:
        self._encoder = encoder
        self._tokens = _Tokens(encoder.model)

    @property
    def signature(self) -> str:
        """Documents cut under another signature are cut again."""
        return f"{_VERSION}:{self._encoder.model.name}"

    @cached_property
    def _capacity(self) -> int:
        return self._encoder.capacity

    def __call__(self, documents: Sequence[Document]) -> list[list[Chunk]]:
        """The chunks of each document. Many at once are quicker, since each distinct word is tokenised once."""
        self._tokens.learn({word for document in documents for word in _without_markup(document.text).split()})
        return [list(self._chunks(document)) for document in documents]

    def _chunks(self, document: Document) -> Iterator[Chunk]:
        text, capacity, size = document.text, self._capacity, self._tokens.count
        page_ends = [match.start() for match in re.finditer("\f", text)]
        for headings, section in _sections(text):
            room = max(capacity - size(place_of(_title(document), headings)), capacity // 2)
            pieces = [piece for segment in section for piece in self._pieces(text, segment, room)]
            tables = _tables(text, section)
            start = 0
            while start < len(pieces):
                opening = _opening(text, pieces[start][0], tables)
                end = _cut(text, pieces, start, room - (size(opening) if opening else 0))
                run = [piece for piece, _ in pieces[start:end]]
                span = Span(run[0].span.start, run[-1].span.end)
                body = opening + span.of(text)
                page = bisect(page_ends, span.start) + 1 if page_ends else None
                digest = hashlib.blake2b(embedded_text(_title(document), headings, body).encode(), digest_size=16)
                yield Chunk(*span, body, headings, page, _rows(run, tables), language_of(body), digest.digest())
                start = end

    def _pieces(self, text: str, segment: Segment, room: int) -> Iterator[_Piece]:
        """The segment with its tokens; in parts if it is too long for a chunk, unless it belongs to a table."""
        tokens = self._tokens.count(segment.span.of(text))
        if tokens <= room or segment.kind in ("header", "row"):
            yield segment, tokens
            return
        at = segment.span.start
        for window in self._encoder.model.windows(segment.span.of(text), room):
            if window.strip():
                yield replace(segment, span=trimmed(text, at, at + len(window))), self._tokens.count(window)
            at += len(window)


def _tables(text: str, section: list[Segment]) -> dict[Span, _Table]:
    """By their headers. A short paragraph just above a table is its caption: it may give the period or the unit."""
    tables: dict[Span, _Table] = {}
    for before, part in zip([None, *section], section, strict=False):
        if part.kind == "header":
            captioned = before and before.kind == "sentence" and before.span.end - before.block <= _LONGEST_CAPTION
            start = before.block if before and captioned else part.span.start
            tables[part.span] = _Table(text[start : part.span.end], [])
        elif part.header:
            tables[part.header].rows.append(part.span.start)
    return tables


def _opening(text: str, first: Segment, tables: dict[Span, _Table]) -> str:
    """Without its fence, code would read as prose, and the prose after it as code."""
    if first.header:
        return f"{tables[first.header].opening}\n"
    amid_code = first.kind == "code" and first.span.start > first.block
    if not amid_code or not (fence := _FENCE.match(text, first.block)):
        return ""
    before = text[max(first.block, first.span.start - _DEEPEST_INDENT) : first.span.start]
    return f"{fence[0]}\n{before[len(before.rstrip(' ')) :]}"


def _rows(run: list[Segment], tables: dict[Span, _Table]) -> Rows | None:
    """Which rows the chunk holds of a table that it does not hold whole."""
    for header in dict.fromkeys(part.header for part in run if part.header):
        starts = tables[header].rows
        first, last = bisect_left(starts, run[0].span.start) + 1, bisect(starts, run[-1].span.start)
        if last - first + 1 < len(starts):
            return Rows(first, last, len(starts))
    return None


def _sections(text: str) -> Iterator[_Section]:
    """The segments under each heading and on each page. A heading joins a subheading that follows at once."""
    path: dict[int, str] = {}
    section: list[Segment] = []
    for segment in segments(text):
        level, name = heading_of(segment.span.of(text)) if segment.kind == "heading" else (0, "")
        if section:
            new_page = "\f" in text[section[-1].span.end : segment.span.start] and segment.kind != "row"
            if new_page or (level and (section[-1].kind != "heading" or level <= max(path))):
                yield tuple(path.values()), section
                section = []
        if level:
            path = {above: each for above, each in path.items() if above < level} | {level: name[:_LONGEST_HEADING]}
        if segment.item and not (section and section[-1].block == segment.block):
            segment = replace(segment, span=Span(segment.block, segment.span.end))  # It keeps its bullet.
        section += _lines(text, segment) if segment.kind == "code" else [segment]
    if section:
        yield tuple(path.values()), section


def _lines(text: str, code: Segment) -> list[Segment]:
    """Long code line by line, so that a chunk ends where a line does."""
    if code.span.end - code.span.start <= _SHORT_CODE:
        return [code]
    return [Segment("code", Span(*line.span()), code.block) for line in _LINE.finditer(text, *code.span)]


def _cut(text: str, pieces: list[_Piece], start: int, room: int) -> int:
    """Where the chunk that begins at `start` ends: between paragraphs if it is then half full."""
    used = prose = rows = 0
    for end in range(start, len(pieces)):
        piece, size = pieces[end]
        # Wide rows overflow the encoder, which then reads them in windows, rather than stand one to a chunk.
        too_few = piece.kind in ("header", "row") and rows < _FEWEST_ROWS and prose <= _CAPTION_TOKENS
        if end > start and used + size > room and not (too_few and (not rows or used < _WIDEST_CHUNK)):
            break
        used, rows = used + size, rows + (piece.kind == "row")
        prose += size * (piece.kind not in ("header", "row"))
    else:
        return len(pieces)
    between_sentences = None
    for at in range(end, start, -1):
        if _may_part(text, pieces[at - 1][0], pieces[at][0]):
            between_sentences = between_sentences or at
            if used >= room // 2 and pieces[at][0].block != pieces[at - 1][0].block:
                return at
        used -= pieces[at - 1][1]
        if between_sentences and used < room // 2:
            break
    return between_sentences or end


def _may_part(text: str, before: Segment, after: Segment) -> bool:
    if before.kind == after.kind == "code":
        return before.block != after.block or not any(_FENCE.match(text, each.span.start) for each in (before, after))
    opens = before.kind in ("heading", "header") or leads_in(before.span.of(text))
    return not opens and not is_qualifier(after.span.of(text))
