"""Cuts evidence to a length without breaking a row, a record or a sentence."""

import json
from dataclasses import replace
from typing import Any

from groundwell.evidence import Evidence
from groundwell.text.segments import segments


def shortened(evidence: Evidence, room: int) -> Evidence | None:
    """To `room` characters, and marked as truncated. None if nothing whole fits."""
    text = evidence.text
    if len(text) <= room:
        return evidence
    try:
        tree = json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        tree = None
    if tree is None:
        whole = [each for each in segments(text[: room + 1]) if each.span.end < room]
        text = text[: whole[-1].span.end] if whole else ""
    else:
        text = _written(kept) if (kept := _beginning(tree, room)) else ""
    end = None if evidence.end is None else evidence.end - len(evidence.text) + len(text)
    return replace(evidence, text=text, end=end, truncated=True) if text else None


def _beginning(node: Any, room: int) -> Any:
    """A list keeps its first items whole, or part of the very first, and an object the fields that fit."""
    if len(_written(node)) <= room:
        return node
    whole, room = room, room - len("[]")
    if isinstance(node, list):
        items = []
        for item in node:
            if (room := room - len(_written(item)) - len(", ")) < 0:
                break
            items.append(item)
        if not items and (first := _beginning(node[0], whole - len("[]")) if node else None):
            return [first]
        return items
    fields = {}
    for name, value in node.items() if isinstance(node, dict) else ():
        label = len(_written(name)) + len(": , ")
        part = _beginning(value, room - label)
        if part is value or part:
            fields[name] = part
            room -= label + len(_written(part))
    return fields


def _written(node: Any) -> str:
    return json.dumps(node, ensure_ascii=False).encode(errors="replace").decode()
