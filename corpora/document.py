"""A document as it was read, before it is stored."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

Metadata = dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """`name` tells the documents of one file apart; it is empty where the file is the document."""

    name: str = ""
    title: str
    text: str
    metadata: Metadata = field(default_factory=dict)
    readers: list[str] | None = None

    def digest(self) -> str:
        """Equal for equal text, so that it survives a rename."""
        return hashlib.blake2b(self.text.encode(), digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class Reading:
    """What one file gave. With `problems`, it may hold more than was read."""

    documents: list[Document] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def storable(text: str) -> str:
    """With one kind of line end, and without what no database takes: NUL and half a surrogate pair."""
    text = text.encode(errors="replace").decode()
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").removeprefix("\ufeff")


def storable_metadata(metadata: dict[Any, Any]) -> Metadata:
    """As plain JSON: dates become ISO text, and NaN becomes null."""
    encoded = json.dumps({str(name): value for name, value in metadata.items()}, default=_iso, ensure_ascii=False)
    return dict(json.loads(storable(encoded), parse_constant=lambda _: None))


def _iso(value: Any) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)
