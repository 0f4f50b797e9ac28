"""Masks secrets and personal data in JSON, so that one value is one mask wherever it stands."""

import hashlib
import re
import secrets
from collections.abc import Callable, Sequence
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

from groundwell.redaction import is_secret_name, redacted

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
    # A value that is known by its name or its surroundings in one place may stand bare in another.
    spellings = [re.escape(each) for each in sorted(found, key=len, reverse=True) if len(each) >= _SHORTEST]
    anywhere, key = re.compile("|".join(spellings) or "(?!)", re.IGNORECASE), secrets.token_bytes(16)

    def in_place(secret: str) -> str:
        """One too short to be looked for everywhere is masked only where it is known for what it is."""
        return secret if len(secret) >= _SHORTEST else _lookalike(secret, key)

    def mask(name: str, value: Any) -> Any:
        text = str(redacted({name: value}, mask=in_place)[name])
        for pattern in patterns:
            text = pattern.sub(lambda match: in_place(match[0]), text)
        text = anywhere.sub(lambda match: _lookalike(match[0], key), text)
        return value if text == str(value) else type(value)(text)

    return _mapped(tree, mask)


def blanked(tree: Any, patterns: Sequence[re.Pattern[str]]) -> Any:
    """With one mark for every value, so that two texts which are blanked apart can still be compared."""

    def blank(name: str, value: Any) -> Any:
        text = str(redacted({name: value})[name])
        for pattern in patterns:
            text = pattern.sub("[redacted]", text)
        return value if text == str(value) else text

    return _mapped(tree, blank)


def _leaves(tree: Any) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []

    def note(name: str, value: Any) -> Any:
        found.append((name, value))
        return value

    _mapped(tree, note)
    return found


def _mapped(tree: Any, change: Callable[[str, Any], Any], name: str = "", free: bool = False) -> Any:
    """`change` is given each text, with the name that it stands under."""
    if isinstance(tree, dict):
        return {
            change("", inner) if free or name == "attachments" else inner: value
            if not free and inner in _STRUCTURE
            else _mapped(value, change, name if free and is_secret_name(name) else inner, free or inner in _FREE)
            for inner, value in tree.items()
        }
    if isinstance(tree, list):
        return [_mapped(value, change, name, free) for value in tree]
    return change(name, tree) if isinstance(tree, str) or (free and type(tree) is int) else tree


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
