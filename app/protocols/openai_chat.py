"""OpenAI's chat completions. The model's name is a skill or a collection."""

import json
import time
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.protocols.plain import PlainAnswer, plain, without_sources
from app.requests import MAX_ANSWER, AskRequest
from app.service import Service
from app.sessions.history import REACH
from corpora.collections import all_collections
from groundwell import Principal
from groundwell.errors import InvalidInputError, NotFoundError
from groundwell.tracing import Trace


class ImageUrl(BaseModel, frozen=True):
    url: str


class Part(BaseModel, frozen=True):
    type: str
    text: str = ""
    image_url: ImageUrl | None = None


class ChatMessage(BaseModel, frozen=True):
    role: str
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        return self.content if isinstance(self.content, list) else [Part(type="text", text=self.content or "")]

    @property
    def text(self) -> str:
        return "\n".join(each.text for each in self.parts if each.text)


class StreamOptions(BaseModel, frozen=True):
    include_usage: bool | None = None


class ChatRequest(BaseModel, frozen=True):
    """Sampling settings, tools, system messages and `user` are accepted and ignored: none may steer the answer."""

    model: str
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None


class ModelCard(BaseModel, frozen=True):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "groundwell"


async def models_for(service: Service, principal: Principal) -> dict[str, Literal["skill", "collection"]]:
    """A skill takes the name of a collection that has the same."""
    names = await service.read(lambda connection: [each.name for each in all_collections(connection, principal.tenant)])
    kinds: dict[str, Literal["skill", "collection"]] = dict.fromkeys(names, "collection")
    return kinds | dict.fromkeys(service.router.open_to(principal), "skill")


async def complete(service: Service, principal: Principal, chat: ChatRequest, trace: Trace) -> dict[str, Any]:
    """The whole completion, once the audit has given its verdict."""
    kinds = await models_for(service, principal)
    if chat.model not in kinds:
        raise NotFoundError(
            f"There is no model named {chat.model!r}. The models are: {', '.join(kinds) or 'none yet'}."
        )
    *earlier, last = [each for each in chat.messages if each.role in ("user", "assistant")] or [chat.messages[0]]
    if last.role != "user" or any(each.type not in ("text", "image_url") for each in last.parts):
        raise InvalidInputError("The last message must be the user's, of text and perhaps images.")
    request = AskRequest.of(
        question=last.text,
        images=[each.image_url.url for each in last.parts if each.image_url],
        history=[
            {"role": each.role, "content": without_sources(each.text)[:MAX_ANSWER]} for each in earlier[-2 * REACH :]
        ],
        **{kinds[chat.model]: chat.model},
    )
    return _completion(chat.model, plain(await service.ask(request, principal, trace), request.question), trace)


def as_events(completion: dict[str, Any], chat: ChatRequest) -> Iterator[str]:
    """The extra fields come with the chunk that finishes."""
    (choice,) = completion["choices"]
    shared = {name: completion[name] for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    extra = {name: completion[name] for name in ("citations", "audit", "groundwell")}
    deltas = [
        {"role": "assistant", "content": ""},
        *({"content": each} for each in choice["message"]["content"].splitlines(True)),
    ]
    chunks = [shared | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append(shared | extra | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    if chat.stream_options and chat.stream_options.include_usage:
        chunks.append(shared | {"choices": [], "usage": completion["usage"]})
    yield from (f"data: {json.dumps(each)}\n\n" for each in chunks)
    yield "data: [DONE]\n\n"


def _completion(model: str, answer: PlainAnswer, trace: Trace) -> dict[str, Any]:
    read, written = (
        sum(each.attributes.get(f"gen_ai.usage.{way}_tokens", 0) for each in trace.spans) for way in ("input", "output")
    )
    fields = answer.model_dump(mode="json")
    return {
        "id": f"chatcmpl-{answer.turn_id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [
            {"index": 0, "message": {"role": "assistant", "content": fields.pop("text")}, "finish_reason": "stop"}
        ],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        "citations": fields.pop("citations"),
        "audit": fields.pop("audit"),
        "groundwell": fields,
    }
