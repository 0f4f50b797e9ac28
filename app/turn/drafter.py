"""The LLM that writes drafts, and what is known of its habits."""

import logging
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace

from groundwell.errors import ToolsRefusedError
from inference.chat import (
    ChatModel,
    Message,
    Offer,
    Reply,
    has_reasoning,
    reasoning_has_ended,
    takes_no_tools,
    without_reasoning,
)
from inference.written_calls import before_calls, calls_written_in

_ECHO = "<evidence>"
"""From here on, a model is copying its prompt."""
_WITHOUT_TOOLS_FOR = 600
"""The seconds for which a server that has refused tools is offered none."""


@dataclass(frozen=True, slots=True)
class Writer:
    """What a turn has to know of its model. `characters` and `tokens` bound the prompt."""

    model: str
    calls_tools: bool
    sees_images: bool
    sees_private: bool
    passages: int
    characters: int
    tokens: int


class Drafter:
    """Some models reason before they answer and mark only where that ends, so their first words cannot be trusted.

    `reasons_inline` is None until the settings or a whole draft have shown which kind this is.
    """

    def __init__(self, llm: ChatModel, writer: Writer, reasons_inline: bool | None) -> None:
        self._llm = llm
        self._writer = writer
        self._told = self._reasons_inline = reasons_inline
        self._no_tools_until = 0.0

    @property
    def writer(self) -> Writer:
        return replace(self._writer, calls_tools=self._writer.calls_tools and time.monotonic() >= self._no_tools_until)

    async def draft(self, messages: Sequence[Message], offer: Offer) -> Reply:
        with self._noting_a_refusal():
            return self.finished(await self._llm.reply(messages, offer=offer))

    async def stream(self, messages: Sequence[Message], offer: Offer) -> AsyncGenerator[Reply]:
        with self._noting_a_refusal():
            async with aclosing(self._llm.stream(messages, offer)) as pieces:
                async for piece in pieces:
                    yield piece

    def so_far(self, text: str) -> str:
        """What of an unfinished reply is surely neither reasoning nor a tool call."""
        return before_calls(self._after_reasoning(text)).partition(_ECHO)[0]

    def finished(self, reply: Reply) -> Reply:
        """Without its reasoning, and with any call that it wrote as text. One that was cut off may be nothing else."""
        if reply.cut_off:
            text = self._after_reasoning(reply.text) if self._reasons_inline else without_reasoning(reply).text
        else:
            text = without_reasoning(reply).text
            if self._told is None:
                self._reasons_inline = bool(self._reasons_inline) or has_reasoning(reply.text)
        calls = reply.calls or calls_written_in(text)
        own, echoes, _ = text.partition(_ECHO)
        return Reply("", calls=calls) if calls else Reply(own.strip(), reply.cut_off and not echoes)

    def _after_reasoning(self, text: str) -> str:
        if self._told is None and has_reasoning(text):
            self._reasons_inline = True
        sure = self._reasons_inline is False or reasoning_has_ended(text)
        return without_reasoning(Reply(text)).text if sure else ""

    @contextmanager
    def _noting_a_refusal(self) -> Iterator[None]:
        try:
            yield
        except ToolsRefusedError as error:
            logging.getLogger("groundwell.tools").warning("Asking again without tools. %s", error)
            if takes_no_tools(error):
                self._no_tools_until = time.monotonic() + _WITHOUT_TOOLS_FOR
            raise
