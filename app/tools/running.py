"""Runs one call within its tool's declaration: its schema, its time and its budget."""

import asyncio
import json
import logging
import re
from dataclasses import dataclass, field, replace
from typing import Literal

from groundwell import Call, Declaration, Evidence, GroundwellError, Inquiry, Result, Tool
from groundwell.errors import InvalidInputError, SourceUnavailableError
from groundwell.redaction import redacted_text
from groundwell.text.shortening import shortened

State = Literal["done", "failed", "refused", "denied", "declined"]
_RETRY_AFTER = 0.1
_LONGEST_ERROR = 400
_log = logging.getLogger("groundwell.tools")


@dataclass(frozen=True, slots=True)
class Outcome:
    """`refused`: its arguments were. `denied`: by the broker. `declined`: by a person. `code` is that of the error."""

    call: Call
    state: State
    result: Result = field(default_factory=Result)
    error: str | None = None
    code: str | None = None

    @property
    def written(self) -> str:
        return f"{self.call.tool}({json.dumps(self.call.arguments, ensure_ascii=False)[:_LONGEST_ERROR]})"


def misfit(tool: Declaration, call: Call) -> str | None:
    """Why the arguments do not fit the schema. A field that it does not name never does."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import UnknownType, best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # Without a registry of its own, the validator would fetch any URL that a schema refers to.
    validator = Draft202012Validator(tool.parameters | {"additionalProperties": False}, registry=Registry())
    try:
        json.dumps(call.arguments, allow_nan=False, ensure_ascii=False).encode()
        error = best_match(validator.iter_errors(call.arguments))
    except (Unresolvable, UnknownType, re.error, TypeError, AttributeError):
        return "Its schema is faulty, or refers to another, which is not fetched."
    except ValueError:
        return "The arguments are not valid JSON."
    return error and f"{'.'.join(map(str, error.path))}: {error.message[-_LONGEST_ERROR:]}.".removeprefix(": ")


async def run_call(tool: Tool, call: Call, inquiry: Inquiry) -> Outcome:
    """Never raises, so that the calls beside it go on."""
    declared, deadline = tool.declaration, asyncio.timeout(tool.declaration.timeout)
    try:
        async with deadline:
            result = await _retried(tool, call, inquiry)
        return Outcome(call, "done", _as_declared(result, declared, inquiry))
    except GroundwellError as error:
        said = (
            redacted_text(str(error), _LONGEST_ERROR)
            if declared.trust == "externalUntrusted"
            else str(error)[: declared.budget]
        )
        if error.__cause__:
            _log.debug("%s failed: %s", call.tool, error.__cause__)
        return Outcome(
            call, "refused" if isinstance(error, InvalidInputError) else "failed", error=said, code=error.code
        )
    except Exception:
        if not deadline.expired():
            _log.exception("%s failed", call.tool)
        cause = f"It took more than {declared.timeout:g} s." if deadline.expired() else "The log has the cause."
        doubt = "" if declared.effect == "readOnly" else " It may still have taken effect."
        return Outcome(call, "failed", error=cause + doubt, code=SourceUnavailableError.code)


async def _retried(tool: Tool, call: Call, inquiry: Inquiry) -> Result:
    try:
        return await tool.run(call.arguments, inquiry)
    except SourceUnavailableError:
        if not tool.declaration.repeatable or tool.declaration.risk == "high":
            raise
    await asyncio.sleep(_RETRY_AFTER)
    return await tool.run(call.arguments, inquiry)


def _as_declared(result: Result, tool: Declaration, inquiry: Inquiry) -> Result:
    kept, room = [], tool.budget
    for item in result.evidence:
        if fitted := shortened(_stamped(item, tool, inquiry), room):
            kept.append(fitted)
            room -= len(fitted.text)
    if len(kept) < len(result.evidence) or any(each.truncated for each in kept):
        notice = f"{result.notice or ''} The result of {tool.name} is cut off: there is more.".strip()
        return replace(result, evidence=kept, notice=notice)
    return replace(result, evidence=kept)


def _stamped(item: Evidence, tool: Declaration, inquiry: Inquiry) -> Evidence:
    """No tool can give its results more standing than it has."""
    item = replace(item, source=item.source or tool.name, as_of=item.as_of or inquiry.now)
    if tool.trust == "externalUntrusted" or item.channel == "web":
        text = redacted_text(item.text)
        place = (item.start, item.end) if text == item.text else (None, None)
        return replace(item, trust="external", text=text, title=redacted_text(item.title), start=place[0], end=place[1])
    return replace(item, trust="user") if item.channel == "memory" else item
