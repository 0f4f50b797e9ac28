"""What Groundwell asks of a chat model."""

import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol, TypeVar

from pydantic import BaseModel

from groundwell import Call, Declaration

Shape = TypeVar("Shape", bound=BaseModel)
_NO_TOOLS = re.compile(r"not support (?:tool|function)|enable-auto-tool-choice|tools param requires", re.IGNORECASE)
_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_REASONING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[bytes, ...] = ()


@dataclass(frozen=True, slots=True)
class Offer:
    """The tools that the model may call. If `forced`, it has to call one."""

    tools: tuple[Declaration, ...] = ()
    forced: bool = False


NO_TOOLS = Offer()


@dataclass(frozen=True, slots=True)
class Reply:
    """`cut_off`: the model was stopped before it had finished. `tokens` were read and written."""

    text: str
    cut_off: bool = False
    calls: tuple[Call, ...] = ()
    tokens: tuple[int, int] | None = None


class ChatModel(Protocol):
    async def reply(
        self, messages: Sequence[Message], shape: type[BaseModel] | None = None, offer: Offer = NO_TOOLS
    ) -> Reply:
        """Raises `LlmUnavailableError` once retrying has not helped.

        With `shape`, a provider that can is held to JSON of that shape. Not all can, so the messages must ask for it.
        """
        ...

    def stream(self, messages: Sequence[Message], offer: Offer = NO_TOOLS) -> AsyncGenerator[Reply]:
        """The reply in pieces, of which the last has all but its text. Closing it stops the model."""
        ...


def takes_no_tools(error: Exception) -> bool:
    """Whether a server says so in as many words, as Ollama, vLLM and llama.cpp do."""
    return _NO_TOOLS.search(str(error)) is not None


def has_reasoning(text: str) -> bool:
    return _TAG.search(text) is not None


def reasoning_has_ended(text: str) -> bool:
    return any(tag[1] for tag in _TAG.finditer(text))


def without_reasoning(reply: Reply) -> Reply:
    return replace(reply, text=_REASONING.sub("", reply.text).strip())


def parsed(reply: Reply, shape: type[Shape]) -> Shape | None:
    """The JSON object of a reply, whatever fence or words surround it. None if it has not that shape."""
    text = without_reasoning(reply).text
    try:
        return shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValueError:
        return None
