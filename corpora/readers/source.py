"""What a reader is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

import chardet

from corpora.document import Document, Metadata, Reading, storable
from corpora.readers.tables import one_line
from groundwell.errors import InvalidInputError
from groundwell.text.segments import heading_of, segments

ENCRYPTED = "is encrypted; save a copy without its password"

_IN_USE = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO | chardet.EncodingEra.LEGACY_MAC
"""Without DOS code pages, which short Windows files get mistaken for."""


@dataclass(frozen=True, slots=True)
class Source:
    """A file's name and bytes. A reader calls `progressed` after each page, which renews its deadline."""

    name: str
    data: bytes
    ocr_languages: str | None = None
    progressed: Callable[[], object] = lambda: None
    depth: int = 0
    """How many attachments deep it lies."""

    def text(self) -> str:
        encoding = chardet.detect(self.data, encoding_era=_IN_USE, max_bytes=len(self.data) + 1, prefer_superset=True)[
            "encoding"
        ]
        if encoding is None:
            raise InvalidInputError("holds binary data, not text; check its extension")
        return storable(self.data.decode(encoding, errors="replace"))

    def reading(
        self,
        text: str,
        problems: list[str] | None = None,
        *,
        title: str | None = None,
        metadata: Metadata | None = None,
        readers: list[str] | None = None,
    ) -> Reading:
        """The file as one document. If problems left it no text, it gives none, and its last version stays."""
        if problems and not text.strip():
            return Reading([], problems)
        text = storable(text)
        own = one_line(storable(title or "")) or title_of(text)
        document = Document(
            title=own or PurePath(self.name).stem,
            title_is_name=not own,
            text=text,
            metadata=metadata or {},
            readers=readers,
        )
        return Reading([document], problems or [])


def title_of(text: str) -> str:
    """The top-level heading that the text opens with, if it does."""
    first = next(segments(text[:2000]), None)
    level, name = heading_of(first.span.of(text)) if first and first.kind == "heading" else (0, "")
    return name if level == 1 else ""
