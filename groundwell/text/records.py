"""Reads JSON as rows of named fields, with false and null put into words."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from groundwell.text.segments import Span, field_as_text, outgrows
from groundwell.text.unicode import encodable

UNKNOWN = "unknown"
"""How null is written."""
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s{}\[\],:"]+')


class Field(NamedTuple):
    """`parent` is the name of the object that holds it. `span` is known only where the record was read from text."""

    parent: str
    key: str
    value: str
    span: Span

    @property
    def name(self) -> str:
        return f"{self.parent} {self.key}".strip()

    @property
    def text(self) -> str:
        return field_as_text(self.name, self.value)


@dataclass(frozen=True, slots=True)
class Record:
    """An object's own fields. `owner` is the first text field of each object around it."""

    path: str
    owner: str
    fields: tuple[Field, ...]

    @property
    def span(self) -> Span:
        return Span(self.fields[0].span.start, self.fields[-1].span.end)

    @property
    def line(self) -> str:
        """Such as "sku: KB-19; not in stock"."""
        return self.owner + "; ".join(field.text for field in self.fields)


class _Located(NamedTuple):
    value: Any
    span: Span


def records_in(text: str) -> list[Record]:
    """Empty unless the text is JSON, and if its rows would outgrow it."""
    try:
        if not text.lstrip().startswith(("{", "[")):
            return []
        tree = json.loads(text, object_pairs_hook=tuple, strict=False)
        if isinstance(tree, list) and all(isinstance(each, int) for each in tree):
            return []  # "[1]" is a citation.
        records, repeated = [], 0
        for record in records_of(_located(tree, _TOKEN.finditer(text))):
            records.append(record)
            if outgrows(repeated := repeated + len(record.owner) + len(record.path) * len(record.fields), text):
                return []
        return records
    except (ValueError, RecursionError):
        return []


def records_of(node: Any, path: str = "", owner: str = "") -> Iterator[Record]:
    if isinstance(node, list):
        for item in node:
            yield from records_of(item, path, owner)
    elif isinstance(node, dict):
        nested = {key: value for key, value in node.items() if isinstance(value, dict | list)}
        fields = {key: _field(path, _spaced(key), value) for key, value in node.items() if key not in nested}
        if fields:
            yield Record(path, owner, tuple(fields.values()))
        names = (
            each for key, each in fields.items() if isinstance(_leaf(node[key]).value, str) and len(each.value) < 80
        )
        owner += "".join(f"{name.text}; " for name in islice(names, 1))
        for key, value in nested.items():
            yield from records_of(value, f"{path} {_spaced(key)}".strip(), owner)
    else:
        yield Record(path, owner, (_field("", path, node),))


def _located(node: Any, tokens: Iterator[re.Match[str]], start: int | None = None) -> Any:
    """The tree with each scalar's place, from its key on. Keys and scalars come in the order of the tokens."""
    if isinstance(node, tuple):
        fields: dict[str, Any] = {}
        for key, value in node:
            span = Span(*next(tokens).span())
            # A key that comes twice is kept twice, since either value may be the one that is read.
            name = f"{key}\0{len(fields)}" if key in fields else key
            fields[name] = _Located("none", span) if value in ([], ()) else _located(value, tokens, span.start)
        return fields
    if isinstance(node, list):
        return [_located(item, tokens) for item in node]
    token = next(tokens)
    return _Located(node, Span(token.start() if start is None else start, token.end()))


def _leaf(node: Any) -> _Located:
    return node if isinstance(node, _Located) else _Located(node, Span(0, 0))


def _field(parent: str, key: str, node: Any) -> Field:
    value, span = _leaf(node)
    return Field(parent, key, encodable(UNKNOWN if value is None else str(value).strip() or "blank"), span)


def _spaced(name: str) -> str:
    return re.sub(r"_|\0\d+$|(?<=[a-z])(?=[A-Z])", " ", encodable(name)).strip()
