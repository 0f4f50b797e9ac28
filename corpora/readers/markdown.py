"""Markdown and plain text."""

import re
from typing import Any

import yaml

from corpora.document import Reading, group_names, storable_metadata
from corpora.readers.source import Source
from groundwell.errors import InvalidInputError

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n((?:[ \t]*(?:#[^\n]*)?\n)*+[\"']?\w[\w. -]{0,40}[\"']?:(?=\s).*?)\n(?:---|\.\.\.)[ \t]*(?:\n+|\Z)",
    re.DOTALL,
)
_NAMES_READERS = re.compile(r"\s*---[ \t]*\n(?:[^\n]*\n){0,50}?readers *:", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}


def read_markdown(source: Source) -> Reading:
    return as_markdown_document(source, source.text())


def as_markdown_document(source: Source, text: str) -> Reading:
    try:
        metadata, text = _split_front_matter(text)
        named = [metadata.pop(name) for name in list(metadata) if name.lower() == "readers"]
        readers = group_names(named[0]) if named else None
    except (yaml.YAMLError, ValueError, KeyError, TypeError, AttributeError) as error:
        # It may have been meant to name readers, so the text must not be indexed without it.
        raise InvalidInputError(f"its front matter is not valid: {' '.join(str(error).split())[:200]}") from error
    return source.reading(text, title=str(metadata.pop("title", None) or ""), metadata=metadata, readers=readers)


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """A block that does not open with a field is text between two rules, and stays in the document."""
    block = _FRONT_MATTER.match(text)
    if block is None:
        if _NAMES_READERS.match(text):
            raise ValueError("it must hold only fields, and end with a line of ---")
        return {}, text
    if "&" in block[1] and any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(block[1], yaml.CSafeLoader)):
        raise ValueError("it uses an alias; write the value out")
    return storable_metadata(dict(yaml.load(block[1], _Yaml))), text[block.end() :]


class _Yaml(yaml.CSafeLoader):
    """Leaves "no" a word, as in `country: no`, and a date as it was typed."""


_Yaml.add_constructor("tag:yaml.org,2002:bool", lambda _, node: _BOOLEANS.get(node.value.lower(), node.value))
_Yaml.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
