"""Masks secrets and personal data in JSON, so that one value is one mask wherever it stands."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Sequence
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

from groundwell.redaction import redacted

_STRUCTURE = frozenset(
    [
        "schema",
        "id",
        "turn_id",
        "trace_id",
        "snapshot_id",
        "now",
        "as_of",
        "expires_at",
        "setup",
        "writer",
        "inputs",
        "parameters",
        "fingerprint",
        "outcome",
        "status",
        "state",
        "code",
        "actor",
        "step",
        "channel",
        "channels",
        "trust",
        "effect",
        "risk",
        "verdict",
        "severity",
        "fact_kind",
        "decided_by",
        "role",
        "tool",
        "shown",
        "required",
        "forbidden",
        "strategy",
        "layer",
        "mode",
        "templates",
        "as_recorded",
    ]
)
"""Fields that hold our own words and ids. Under a caller's or a model's own fields, nothing is one."""
_FREE = ("arguments", "data", "filter")
_SHORTEST = 4
_HAN = "".join(map(chr, range(0x4E00, 0x5E00)))


def masked(tree: Any, patterns: Sequence[re.Pattern[str]]) -> Any:
    """A mask has its value's length and shape, so offsets hold and the audit reads it as the same kind of thing."""
    found: set[str] = set()

    def note(secret: str) -> str:
        found.add(secret)
        return secret

    for name, value in _leaves(tree):
        redacted({name: value}, mask=note)
        found.update(match[0] for pattern in patterns for match in pattern.finditer(str(value)) if match[0].strip())
    if not found:
        return tree
    # A value that is found by its name or its surroundings in one place may stand bare in another.
    spellings = (
        re.escape(each) if len(each) >= _SHORTEST else rf"\b{re.escape(each)}\b"
        for each in sorted(found, key=len, reverse=True)
        if each
    )
    anywhere, key = re.compile("|".join(spellings), re.IGNORECASE), secrets.token_bytes(16)

    def mask(value: Any) -> Any:
        text = anywhere.sub(lambda match: _lookalike(match[0], key), str(value))
        return value if text == str(value) else text if isinstance(value, str) else type(value)(text)

    return _mapped(tree, mask)


def _leaves(tree: Any, name: str = "", free: bool = False) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict):
        for inner, value in tree.items():
            if free or inner not in _STRUCTURE:
                yield from _leaves(value, inner, free or inner in _FREE)
    elif isinstance(tree, list):
        for value in tree:
            yield from _leaves(value, name, free)
    elif isinstance(tree, str) or (free and type(tree) is int):
        yield name, tree


def _mapped(tree: Any, mask: Any, free: bool = False) -> Any:
    if isinstance(tree, dict):
        return {
            mask(name) if free else name: _mapped(value, mask, free or name in _FREE)
            if free or name not in _STRUCTURE
            else value
            for name, value in tree.items()
        }
    if isinstance(tree, list):
        return [_mapped(value, mask, free) for value in tree]
    return mask(tree) if isinstance(tree, str) or (free and type(tree) is int) else tree


def _lookalike(value: str, key: bytes) -> str:
    noise = hashlib.shake_256(key + value.casefold().encode()).digest(2 * len(value))
    characters = []
    for at, each in enumerate(value):
        kind = (
            digits[not at :]
            if each.isdigit()
            else ascii_uppercase
            if each.isupper()
            else ascii_lowercase
            if each.islower()
            else _HAN
        )
        escaped = value[at - 1 : at] == "\\"
        characters.append(
            kind[int.from_bytes(noise[2 * at : 2 * at + 2]) % len(kind)] if each.isalnum() and not escaped else each
        )
    return "".join(characters)
