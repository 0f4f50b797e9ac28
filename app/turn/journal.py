"""All that a turn learns from outside passes through its journal, so the turn can be run again from it."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from groundwell.errors import GroundwellError, error_of

T = TypeVar("T")
_RAISED = "$raised"


class Journal:
    """`steps` is plain JSON. A step that it already holds is read back, or raised again, instead of being run."""

    def __init__(self, steps: dict[str, Any] | None = None) -> None:
        self.steps = dict(steps or {})

    async def step(self, name: str, kind: type[T], run: Callable[[], Awaitable[T]]) -> T:
        adapter: TypeAdapter[T] = _adapter(kind)  # type: ignore[arg-type]
        if name in self.steps:
            if _has_raised(self.steps[name]):
                raise error_of(*self.steps[name][_RAISED])
            return adapter.validate_python(self.steps[name])
        try:
            result = await run()
        except GroundwellError as error:
            self.steps[name] = {_RAISED: [error.code, str(error)]}
            raise
        self.steps[name] = adapter.dump_python(result, mode="json")
        return result

    def forget_last_errors(self) -> None:
        """So that the steps which ended a turn are tried again."""
        while self.steps and _has_raised(next(reversed(self.steps.values()))):
            self.steps.popitem()


def _has_raised(step: Any) -> bool:
    return isinstance(step, dict) and _RAISED in step


@cache
def _adapter(kind: type[T]) -> TypeAdapter[T]:
    return TypeAdapter(kind)
