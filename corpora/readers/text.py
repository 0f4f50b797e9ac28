"""Markdown and plain text."""

import re
from typing import Any

import chardet
import yaml

from corpora.document import Document, Reading, storable, storable_metadata
from groundwell.errors import InvalidInputError
from groundwell.text.segments import heading_of, segments

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n+|\Z)", re.DOTALL)


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InvalidInputError("holds binary data, not text; check its extension")
    return storable(data.decode(encoding, errors="replace"))


def read_markdown(data: bytes, stem: str) -> Reading:
    metadata, text = _split_front_matter(decode(data))
    title = str(metadata.pop("title", None) or title_of(text) or stem)
    return Reading([Document(title=title, text=text, metadata=metadata)])


def title_of(text: str) -> str:
    """The top-level heading that the text opens with, if it does."""
    first = next(segments(text[:2000]), None)
    level, name = heading_of(first.span.of(text)) if first and first.kind == "heading" else (0, "")
    return name if level == 1 else ""


class _PlainYaml(yaml.CSafeLoader):
    """Leaves dates as they were typed, and "no" as a word."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, form) for tag, form in resolvers if not tag.endswith("timestamp")]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
        if first not in set("yYnNoO")
    }


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """A block that is no YAML mapping is text between two rules, and stays in the document."""
    block = _FRONT_MATTER.match(text)
    if block is None:
        return {}, text
    try:
        fields = yaml.load(block[1], _PlainYaml)
    except yaml.YAMLError:
        return {}, text
    return (storable_metadata(fields), text[block.end() :]) if isinstance(fields, dict) else ({}, text)
