"""A document as it was read, before it is stored."""

import hashlib
import math
import re
from dataclasses import dataclass, field
from typing import Any

from corpora.validity import with_plain_validity
from groundwell.text.unicode import encodable

Metadata = dict[str, Any]

_MAX_DEPTH = 16
_UNWANTED = re.compile(r"[\0\ufeff]|\x1b\[[0-9;]*m")


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """`name` tells the documents of one file apart; it is empty where the file is the document.

    A title that is only the file's name is not embedded, so that renaming the file needs no new vectors.
    """

    name: str = ""
    title: str
    title_is_name: bool = False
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
    """With one kind of line end, and without NUL, half a surrogate pair, a byte-order mark or terminal colours."""
    text = _UNWANTED.sub("", encodable(text))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def storable_metadata(metadata: Any, depth: int = 0) -> Any:
    """As plain JSON: dates become text, and NaN null. Raises ValueError if it cannot be served or understood."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"metadata is nested more than {_MAX_DEPTH} deep")
    if isinstance(metadata, dict):
        plain = {storable(str(name)): storable_metadata(each, depth + 1) for name, each in metadata.items()}
        return plain if depth else with_plain_validity(plain)
    if isinstance(metadata, list):
        return [storable_metadata(each, depth + 1) for each in metadata]
    if isinstance(metadata, int) and metadata.bit_length() > 1000:
        raise ValueError("metadata has a number of more than 300 digits")
    if isinstance(metadata, float) and not math.isfinite(metadata):
        return None
    return metadata if isinstance(metadata, int | float | None) else storable(str(metadata))


def group_names(listed: object) -> list[str]:
    """From a list, or from one text with commas."""
    names = listed.split(",") if isinstance(listed, str) else listed
    if not isinstance(names, list) or not all(isinstance(name, str | int) for name in names):
        raise ValueError("readers must be a list of group names")
    return sorted({storable(str(name)).strip() for name in names} - {""})
