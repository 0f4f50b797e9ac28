"""Gives each call to a chat model its span, named as OpenTelemetry's conventions for generative AI ask."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractContextManager, aclosing
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from groundwell.tracing import Span, leaf_span
from inference.chat import NO_TOOLS, ChatModel, Message, Offer, Reply


class TracedModel:
    def __init__(self, model: ChatModel, name: str, provider: str) -> None:
        self._model = model
        self._name = name
        self._provider = provider

    async def reply(
        self, messages: Sequence[Message], shape: type[BaseModel] | None = None, offer: Offer = NO_TOOLS
    ) -> Reply:
        with self._span("json" if shape else "text") as span:
            span.content["gen_ai.input.messages"] = [_message(each.role, each.text) for each in messages]
            _note(span, reply := await self._model.reply(messages, shape, offer))
        return reply

    async def stream(self, messages: Sequence[Message], offer: Offer = NO_TOOLS) -> AsyncGenerator[Reply]:
        with self._span("text") as span:
            span.content["gen_ai.input.messages"] = [_message(each.role, each.text) for each in messages]
            whole = Reply("")
            async with aclosing(self._model.stream(messages, offer)) as pieces:
                async for piece in pieces:
                    whole = replace(piece, text=whole.text + piece.text)
                    yield piece
            _note(span, whole)

    def _span(self, output: str) -> AbstractContextManager[Span]:
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": self._provider}
        attributes |= {"gen_ai.request.model": self._name, "gen_ai.output.type": output}
        return leaf_span(f"chat {self._name}".strip(), "model", attributes)


def _note(span: Span, reply: Reply) -> None:
    reason = "tool_call" if reply.calls else "length" if reply.cut_off else "stop"
    span.attributes["gen_ai.response.finish_reasons"] = [reason]
    if reply.tokens:
        span.attributes["gen_ai.usage.input_tokens"], span.attributes["gen_ai.usage.output_tokens"] = reply.tokens
    span.content["gen_ai.output.messages"] = [_message("assistant", reply.text) | {"finish_reason": reason}]


def _message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}
