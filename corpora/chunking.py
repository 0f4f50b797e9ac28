"""Cuts a document into chunks that follow its headings and sentences, and fit the encoder."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from corpora.document import Document
from groundwell.evidence import place_of
from groundwell.text.language import language_of
from groundwell.text.segments import Segment, Span, heading_of, is_qualifier, leads_in, segments, trimmed
from inference.encoders import SentenceEncoder

_VERSION = 1


class Chunk(NamedTuple):
    """`text` is the span of the document, after its table's header if it starts amid the rows."""

    start: int
    end: int
    text: str
    headings: tuple[str, ...]
    language: str
    digest: bytes


def embedded_text(title: str, headings: tuple[str, ...], text: str) -> str:
    """What the encoder reads: the chunk, after those of its headings that it does not open with."""
    opening = text[:400]
    place = place_of("", tuple(name for name in (title, *headings) if name not in opening))
    return f"{place}\n{text}" if place else text


class Chunker:
    def __init__(self, encoder: SentenceEncoder) -> None:
        self._encoder = encoder

    @property
    def signature(self) -> str:
        """Documents cut under another signature are cut again."""
        return f"{_VERSION}:{self._encoder.model.name}"

    def __call__(self, document: Document) -> list[Chunk]:
        chunks = []
        for headings, section in _sections(document.text):
            for run in self._pack(document, headings, section):
                span, header = Span(run[0].span.start, run[-1].span.end), run[0].header
                text = span.of(document.text)
                if header:
                    text = f"{header.of(document.text)}\n{text}"
                embedded = embedded_text(document.title, headings, text)
                digest = hashlib.blake2b(embedded.encode(), digest_size=16).digest()
                chunks.append(Chunk(*span, text, headings, language_of(text), digest))
        return chunks

    def _pack(self, document: Document, headings: tuple[str, ...], section: list[Segment]) -> Iterator[list[Segment]]:
        """Runs of consecutive segments, each as long as the encoder allows."""
        text, model, capacity = document.text, self._encoder.model, self._encoder.capacity
        place = place_of(document.title, headings)
        if len(f"{place}\n{text[section[0].span.start : section[-1].span.end]}".encode()) <= capacity:
            yield section
            return
        room = max(capacity - model.count([place])[0], capacity // 2)
        pieces = self._measured(text, section, room)
        headers = {piece.span: size for piece, size in pieces if piece.kind == "header"}
        start = 0
        while start < len(pieces):
            header = pieces[start][0].header
            left = max(room - headers[header], room // 2) if header else room
            end = _cut(text, pieces, start, left)
            yield [piece for piece, _ in pieces[start:end]]
            start = end

    def _measured(self, text: str, section: list[Segment], room: int) -> list[tuple[Segment, int]]:
        """Each segment with its tokens. One too long for a chunk is split, unless it belongs to a table."""
        model = self._encoder.model
        sizes = model.count([segment.span.of(text) for segment in section])
        pieces = []
        for segment, size in zip(section, sizes, strict=True):
            if size <= room or segment.kind in ("header", "row"):
                pieces.append((segment, size))
                continue
            at = segment.span.start
            windows = model.windows(segment.span.of(text), room)
            for window, tokens in zip(windows, model.count(windows), strict=True):
                if window.strip():
                    pieces.append((replace(segment, span=trimmed(text, at, at + len(window))), tokens))
                at += len(window)
        return pieces


def _sections(text: str) -> Iterator[tuple[tuple[str, ...], list[Segment]]]:
    """The segments under each heading, with its path. A heading joins a subheading that follows at once."""
    path: dict[int, str] = {}
    section: list[Segment] = []
    for segment in segments(text):
        if segment.kind == "heading":
            level, name = heading_of(segment.span.of(text))
            if section and (section[-1].kind != "heading" or level <= max(path)):
                yield tuple(path.values()), section
                section = []
            path = {above: each for above, each in path.items() if above < level} | {level: name}
        if segment.item and not (section and section[-1].block == segment.block):
            segment = replace(segment, span=Span(segment.block, segment.span.end))  # It keeps its bullet.
        section.append(segment)
    if section:
        yield tuple(path.values()), section


def _cut(text: str, pieces: list[tuple[Segment, int]], start: int, room: int) -> int:
    """Where the chunk that begins at `start` ends: between paragraphs if it is then half full."""
    used = 0
    between_sentences = between_blocks = None
    for at in range(start, len(pieces)):
        piece, size = pieces[at]
        if at > start:
            if _may_part(text, pieces[at - 1][0], piece):
                between_sentences = at
                if piece.block != pieces[at - 1][0].block and used >= room // 2:
                    between_blocks = at
            if used + size > room and pieces[at - 1][0].kind != "header":
                return between_blocks or between_sentences or at
        used += size
    return len(pieces)


def _may_part(text: str, before: Segment, after: Segment) -> bool:
    opens = before.kind in ("heading", "header") or leads_in(before.span.of(text))
    return not opens and not is_qualifier(after.span.of(text))
