"""Whether a call runs, waits for a person, or is denied. Only the tool's declaration counts, never its name."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from groundwell import Call, Declaration
from groundwell.text.terms import words
from groundwell.tools import Effect, Trust

Verdict = Literal["run", "approval", "deny"]
_MOST_PHRASES = 4
_VERDICTS: dict[Trust, dict[Effect, Verdict]] = {
    "localTrusted": {"readOnly": "run", "idempotent": "run", "mutating": "approval", "externalAction": "deny"},
    "hostTrusted": {"readOnly": "run", "idempotent": "run", "mutating": "approval", "externalAction": "approval"},
    "externalUntrusted": {"readOnly": "run", "idempotent": "approval", "mutating": "deny", "externalAction": "deny"},
}


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Exposure:
    """For a call by a model that has seen private evidence: what it can send out without giving any away."""

    said: str
    links: frozenset[str]


def ruling(tool: Declaration, call: Call | None = None, exposure: Exposure | None = None) -> Ruling:
    verdict = _VERDICTS[tool.trust][tool.effect]
    if verdict == "deny":
        return Ruling("deny", f"A tool that is {tool.trust} may not be {tool.effect}.")
    if (
        call
        and exposure
        and tool.network
        and tool.trust == "externalUntrusted"
        and (leak := _leak(tool, call, exposure))
    ):
        return leak
    if tool.risk == "high":
        return Ruling("approval", "It is of high risk.")
    return Ruling(verdict, "It changes something." if verdict == "approval" else "")


def _leak(tool: Declaration, call: Call, exposure: Exposure) -> Ruling | None:
    schemas, sent = tool.parameters.get("properties", {}), list[str]()
    for name, value in call.arguments.items():
        schema = schemas[name] if isinstance(schemas.get(name), Mapping) else {}
        if schema.get("format") == "uri" and value not in exposure.links:
            return Ruling("deny", "Only an address that the user or a search gave may be fetched now.")
        sent += [] if schema.get("format") == "uri" or "enum" in schema else _texts(value)
    # Whole words, and no more of them than the user said, or anything could be spelt from the pieces.
    said = " ".join(words(exposure.said))
    phrases = [" ".join(words(each)) for each in sent]
    quoted = all(re.search(rf"(?<![a-z0-9]){re.escape(each)}(?![a-z0-9])", said) and each for each in phrases)
    if quoted and len(sent) <= _MOST_PHRASES and sum(map(len, sent)) <= len(exposure.said):
        return None
    return Ruling("approval", "The model wrote this after reading private evidence, and it would be sent out.")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif not isinstance(value, bool | None):
        yield str(value)
