"""Reads JSON as rows of named fields, with false and null put into words."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from groundwell.text.segments import field_as_text


def records_in(text: str) -> list[str]:
    """A line for each object, such as "sku: KB-19; not in stock". Empty unless the text is JSON."""
    try:
        return list(records_of(json.loads(text))) if text.lstrip().startswith(("{", "[")) else []
    except (ValueError, RecursionError):
        return []


def records_of(node: Any, path: str = "", owner: str = "") -> Iterator[str]:
    """An inner object's line opens with its `owner`: the first text field of the object around it."""
    if isinstance(node, list):
        for item in node:
            yield from records_of(item, path, owner)
    elif isinstance(node, dict):
        fields = {f"{path} {_spaced(name)}".strip(): value for name, value in node.items()}
        nested = {name: value for name, value in fields.items() if isinstance(value, dict | list)}
        if line := "; ".join(_field(name, value) for name, value in fields.items() if name not in nested):
            yield owner + line
        names = (_field(name, value) for name, value in fields.items() if isinstance(value, str) and len(value) < 80)
        owner += "".join(f"{name}; " for name in islice(names, 1))
        for name, value in nested.items():
            yield from records_of(value, name, owner)
    else:
        yield owner + _field(path, node)


def _field(name: str, value: Any) -> str:
    return field_as_text(name, "unknown" if value is None else str(value)).encode(errors="replace").decode()


def _spaced(name: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
