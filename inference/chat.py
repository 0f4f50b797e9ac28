"""What Groundwell asks of a chat model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True)
class Reply:
    """`cut_off`: the model was stopped before it had finished."""

    text: str
    cut_off: bool = False


class ChatModel(Protocol):
    async def reply(self, messages: Sequence[Message]) -> Reply:
        """Raises `LlmUnavailableError` once retrying has not helped."""
        ...
