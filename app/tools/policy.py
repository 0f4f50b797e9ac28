"""Whether a call runs, waits for a person, or is denied. Only the tool's declaration counts, never its name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from groundwell import Call, Declaration
from groundwell.text.terms import fold
from groundwell.tools import Effect, Trust

Verdict = Literal["run", "approval", "deny"]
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
    schemas, own = tool.parameters.get("properties", {}), False
    for name, value in call.arguments.items():
        schema = schemas[name] if isinstance(schemas.get(name), Mapping) else {}
        if schema.get("format") == "uri" and value not in exposure.links:
            return Ruling("deny", "Only an address that the user or a search gave may be fetched now.")
        if schema.get("format") != "uri" and "enum" not in schema:
            own = own or any(fold(text) not in fold(exposure.said) for text in _texts(value))
    return (
        Ruling("approval", "The model wrote this after reading private evidence, and it would be sent out.")
        if own
        else None
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif not isinstance(value, bool | None):
        yield str(value)
