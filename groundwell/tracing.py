"""The spans of a turn. They are held until it ends, since only then is it known which failure was the source."""

import asyncio
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from groundwell.errors import GroundwellError
from groundwell.redaction import redacted

Actor = Literal["code", "model", "tool"]
LONGEST_TEXT = 1200
"""Of any text in a trace or a log."""
CANCELLED = "cancelled"


@dataclass(slots=True, kw_only=True)
class Span:
    """Times are nanoseconds since 1970. `error` is a code. `content` is kept only if the settings ask for it."""

    span_id: str = field(default_factory=lambda: secrets.token_hex(8))
    parent_id: str | None = None
    name: str
    actor: Actor
    start: int = field(default_factory=time.time_ns)
    end: int = 0
    attributes: dict[str, Any] = field(default_factory=dict)
    content: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    is_source: bool = False


class Trace:
    """`parent_id` is the caller's own span, if it sent one."""

    def __init__(self, trace_id: str | None = None, parent_id: str | None = None) -> None:
        self.trace_id = trace_id or secrets.token_hex(16)
        self.parent_id = parent_id
        self.spans: list[Span] = []

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _current.set((self, self.parent_id))
        try:
            yield
        finally:
            _current.reset(token)

    def finished(self, ended_by: str | None, *, content: bool) -> list[Span]:
        """The source is the first span to fail with the error that ended the turn, or else the first to fail."""
        failed = sorted((each for each in self.spans if each.error not in (None, CANCELLED)), key=lambda each: each.end)
        for source in [each for each in failed if each.error == ended_by][:1] or failed[:1]:
            source.is_source = True
        for each in self.spans:
            each.content = redacted(each.content, LONGEST_TEXT) if content else {}
        return self.spans


_current: ContextVar[tuple[Trace, str | None] | None] = ContextVar("trace", default=None)


@contextmanager
def leaf_span(name: str, actor: Actor, attributes: dict[str, Any] | None = None) -> Iterator[Span]:
    """One that has no spans within it, and so may stay open across a generator's yields."""
    trace, parent_id = _current.get() or (None, None)
    opened = Span(name=name, actor=actor, parent_id=parent_id, attributes=attributes or {})
    if trace:
        trace.spans.append(opened)
    try:
        yield opened
    except asyncio.CancelledError:
        opened.error = CANCELLED
        raise
    except Exception as error:
        opened.error = code_of(error)
        raise
    finally:
        opened.end = time.time_ns()


@contextmanager
def span(name: str, actor: Actor, attributes: dict[str, Any] | None = None) -> Iterator[Span]:
    with leaf_span(name, actor, attributes) as opened:
        within = _current.get()
        token = _current.set(within and (within[0], opened.span_id))
        try:
            yield opened
        finally:
            _current.reset(token)


def code_of(error: Exception) -> str:
    return error.code if isinstance(error, GroundwellError) else GroundwellError.code
