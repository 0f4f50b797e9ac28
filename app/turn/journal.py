"""All that a turn learns from outside passes through its journal, so the turn can be run again from it."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


class Journal:
    """`steps` is plain JSON. A step that it already holds is read back instead of being run."""

    def __init__(self, steps: dict[str, Any] | None = None) -> None:
        self.steps = dict(steps or {})

    async def step(self, name: str, kind: type[T], run: Callable[[], Awaitable[T]]) -> T:
        adapter: TypeAdapter[T] = _adapter(kind)  # type: ignore[arg-type]
        if name in self.steps:
            return adapter.validate_python(self.steps[name])
        result = await run()
        self.steps[name] = adapter.dump_python(result, mode="json")
        return result


@cache
def _adapter(kind: type[T]) -> TypeAdapter[T]:
    return TypeAdapter(kind)
