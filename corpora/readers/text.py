"""Markdown and plain text."""

import re
from typing import Any

import chardet
import yaml

from corpora.document import Document, Reading, group_names, storable, storable_metadata
from groundwell.errors import InvalidInputError
from groundwell.text.segments import heading_of, segments

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n((?:[ \t]*(?:#[^\n]*)?\n)*+[\"']?[\w.-]+[\"']?:(?=\s).*?)\n(?:---|\.\.\.)[ \t]*(?:\n+|\Z)",
    re.DOTALL,
)
_BOOLEANS = {"true": True, "false": False}


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InvalidInputError("holds binary data, not text; check its extension")
    return storable(data.decode(encoding, errors="replace"))


def read_markdown(data: bytes, stem: str) -> Reading:
    try:
        metadata, text = _split_front_matter(decode(data))
        readers = group_names(metadata.pop("readers")) if "readers" in metadata else None
    except (yaml.YAMLError, ValueError, KeyError, TypeError, AttributeError) as error:
        # It may have been meant to name readers, so the text must not be indexed without it.
        raise InvalidInputError(f"its front matter is not valid: {' '.join(str(error).split())[:200]}") from error
    title = str(metadata.pop("title", None) or title_of(text) or stem)
    return Reading([Document(title=title, text=text, metadata=metadata, readers=readers)])


def title_of(text: str) -> str:
    """The top-level heading that the text opens with, if it does."""
    first = next(segments(text[:2000]), None)
    level, name = heading_of(first.span.of(text)) if first and first.kind == "heading" else (0, "")
    return name if level == 1 else ""


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """A block that does not open with a field is text between two rules, and stays in the document."""
    block = _FRONT_MATTER.match(text)
    if block is None:
        return {}, text
    if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(block[1], yaml.CSafeLoader)):
        raise ValueError("it uses an alias; write the value out")
    return storable_metadata(dict(yaml.load(block[1], _Yaml))), text[block.end() :]


class _Yaml(yaml.CSafeLoader):
    """Leaves "no" a word, as in `country: no`, and a date as it was typed."""


_Yaml.add_constructor("tag:yaml.org,2002:bool", lambda _, node: _BOOLEANS.get(node.value.lower(), node.value))
_Yaml.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
