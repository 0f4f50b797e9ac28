"""All that a turn learns from outside passes through its journal, so the turn can be run again from it."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any, Self, TypeVar

from pydantic import BaseModel, TypeAdapter

from groundwell.errors import GroundwellError, LlmUnavailableError, error_of
from inference.chat import ChatModel, Message, Reply

T = TypeVar("T")
_RAISED = "$raised"


class Journal:
    """Plain JSON. A step that it already holds is read back, or raised again, instead of being run.

    `inputs` has a hash of what each step was given, and `judged` the judge's replies within it.
    """

    def __init__(self) -> None:
        self.steps: dict[str, Any] = {}
        self.inputs: dict[str, str] = {}
        self.judged: dict[str, list[str | None]] = {}

    def load(self, record: dict[str, Any]) -> Self:
        self.steps, self.inputs, self.judged = (dict(record[each]) for each in ("journal", "inputs", "judged"))
        return self

    def dump(self) -> dict[str, Any]:
        return {"journal": self.steps, "inputs": self.inputs, "judged": self.judged}

    async def step(self, name: str, kind: type[T], run: Callable[[], Awaitable[T]], given: object = None) -> T:
        if name in self.steps:
            if has_raised(self.steps[name]):
                raise error_of(*self.steps[name][_RAISED])
            return adapter_for(kind).validate_python(self.steps[name])
        self.inputs[name] = digest_of(given)
        try:
            result = await run()
        except GroundwellError as error:
            self.steps[name] = {_RAISED: [error.code, str(error)]}
            raise
        self.steps[name] = adapter_for(kind).dump_python(result, mode="json")
        return result

    async def judge(
        self, step: str, llm: ChatModel, messages: Sequence[Message], shape: type[BaseModel] | None
    ) -> Reply:
        replies = self.judged.setdefault(step, [])
        try:
            reply = await llm.reply(messages, shape)
        except LlmUnavailableError:
            replies.append(None)
            raise
        replies.append(reply.text)
        return reply

    def forget_last_errors(self) -> None:
        """So that the steps which ended a turn are tried again."""
        while self.steps and has_raised(next(reversed(self.steps.values()))):
            self.steps.popitem()


def has_raised(step: Any) -> bool:
    return isinstance(step, dict) and _RAISED in step


def digest_of(given: object) -> str:
    return hashlib.blake2b(repr(given).encode(), digest_size=8).hexdigest()


def adapter_for(kind: type[T]) -> TypeAdapter[T]:
    adapter: TypeAdapter[T] = _adapter(kind)  # type: ignore[arg-type]
    return adapter


@cache
def _adapter(kind: type[T]) -> TypeAdapter[T]:
    return TypeAdapter(kind)
