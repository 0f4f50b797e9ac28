"""Chat models through pydantic-ai. Import this only when an LLM is set: it takes about a second."""

import contextlib
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2
import pydantic_ai
from pydantic import BaseModel
from pydantic_ai import exceptions as failures
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    SystemPromptPart,
    TextPart,
    TextPartDelta,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters, create_async_httpx2_client, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from groundwell import Call
from groundwell.errors import (
    LlmUnavailableError,
    PromptTooLongError,
    SettingsError,
    StreamDroppedError,
    ToolsRefusedError,
)
from groundwell.text.unicode import encodable
from inference.chat import NO_TOOLS, Message, Offer, Reply, takes_no_tools
from inference.images import image_kind
from inference.tokens import was_cut
from inference.written_calls import UNREADABLE, checked_call

_ENLARGE = "Enlarge its context, or ask a shorter question."
_TIMEOUTS = (failures.ModelTimeoutError, failures.ModelRequestTimeout)
_FIXES: list[tuple[type[Exception] | tuple[type[Exception], ...], str, str]] = [
    (_TIMEOUTS, "did not answer in time", "Raise GROUNDWELL_LLM__TIMEOUT, or use a faster model."),
    (failures.ModelConnectionError, "cannot be reached, or hung up", "Start it, or correct GROUNDWELL_LLM__BASE_URL."),
    (
        failures.ModelAuthenticationError,
        "refused the key",
        "Set GROUNDWELL_LLM__API_KEY, or for PROVIDER:MODEL that provider's variable, to a valid one.",
    ),
    (
        failures.ModelContextWindowExceededError,
        "cannot take so long a prompt",
        _ENLARGE,
    ),
    (failures.ModelRateLimitError, "is limiting requests", "Try again later."),
]
_TOO_LONG = re.compile(r"exceed_context_size|maximum context length|context (?:window|length) exceeded", re.IGNORECASE)
"""How llama.cpp, vLLM and others say it."""
_UNPORTABLE = ("pattern", "maxLength", "format")
_CUT_OFF = ("length", "content_filter", "error")
_OTHER_FIX = "Check GROUNDWELL_LLM__MODEL, and GROUNDWELL_LLM__BASE_URL, which mostly ends in /v1."
_CHARACTERS_A_TOKEN = 32
_BYTES_A_TOKEN = 2000
"""Both are far more than a reply takes on average, even where each token is an event of its own."""
_BYTES_BESIDES = 1_000_000
_ENDLESS = "its reply runs far past max_tokens"


class ProviderChatModel:
    """With `base_url`, any OpenAI-compatible server; without, a pydantic-ai name such as "anthropic:MODEL".

    The provider's own client retries 429 and 5xx replies twice, and honours Retry-After. `timeout` covers all of
    that, and a stream to its end.
    """

    def __init__(self, name: str, base_url: str | None, api_key: str | None, max_tokens: int, timeout: float) -> None:
        pydantic_ai.BANNER_ENABLED = False  # The version check runs only with the banner.
        self._model = _served_at(base_url, name, api_key, max_tokens) if base_url else _named(name)
        self._settings = ModelSettings(max_tokens=max_tokens, timeout=timeout, request_timeout=timeout, max_retries=2)
        self._most_characters = max_tokens * _CHARACTERS_A_TOKEN
        self._longest_prompt = 0
        self._api_key = api_key
        self._where = f"{name} at {urlsplit(base_url).netloc.rpartition('@')[2]}" if base_url else name

    async def reply(
        self, messages: Sequence[Message], shape: type[BaseModel] | None = None, offer: Offer = NO_TOOLS
    ) -> Reply:
        with self._failures_explained(offer):
            response = await self._request(list(map(_sent, messages)), shape, offer)
            self._check_length(len(response.text or ""))
        return self._received(response, messages)

    async def stream(self, messages: Sequence[Message], offer: Offer = NO_TOOLS) -> AsyncGenerator[Reply]:
        async with contextlib.AsyncExitStack() as stack:
            with self._failures_explained(offer):
                request = model_request_stream(self._model, list(map(_sent, messages)), **self._offering(offer))
                response = await stack.enter_async_context(request)
            with self._failures_explained(offer, streaming=True):
                written = 0
                async for event in response:
                    if text := _text_of(event):
                        self._check_length(written := written + len(text))
                        yield Reply(_sound(text))
            yield replace(self._received(response.get(), messages), text="")

    def _check_length(self, characters: int) -> None:
        if characters > self._most_characters:
            raise failures.UnexpectedModelBehavior(_ENDLESS)

    @contextlib.contextmanager
    def _failures_explained(self, offer: Offer, streaming: bool = False) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # On a reply of the wrong shape, a provider's client may raise anything.
            said = str(error).replace(self._api_key, "***") if self._api_key else str(error)
            detail = f"failed ({_sound(said[:300])})"
            problem, fix = next((each[1:] for each in _FIXES if isinstance(error, each[0])), (detail, _OTHER_FIX))
            raise _kind_of(error, offer, streaming)(f"The LLM {self._where} {problem}. {fix}") from error

    async def _request(
        self, messages: list[ModelMessage], shape: type[BaseModel] | None, offer: Offer
    ) -> ModelResponse:
        if shape and self._model.profile.get("supports_json_schema_output"):
            wanted = OutputObjectDefinition(shape.model_json_schema(), shape.__name__)
            held = ModelRequestParameters(output_mode="native", output_object=wanted)
            # Only a refusal tells that a compatible server takes no schema.
            with contextlib.suppress(failures.ModelRequestRejectedError):
                # These take no temperature, and their clients warn of one.
                fixed = self._model.system == "anthropic" or self._model.profile.get("openai_supports_reasoning")
                exact = self._settings | (ModelSettings() if fixed else ModelSettings(temperature=0))
                return await model_request(self._model, messages, model_settings=exact, model_request_parameters=held)
        return await model_request(self._model, messages, **self._offering(offer))

    def _offering(self, offer: Offer) -> dict[str, Any]:
        tools = [
            ToolDefinition(
                name=each.name, description=each.description, parameters_json_schema=_portable(each.parameters)
            )
            for each in offer.tools
        ]
        settings = self._settings | (ModelSettings(tool_choice="required") if offer.forced else ModelSettings())
        return {"model_settings": settings, "model_request_parameters": ModelRequestParameters(function_tools=tools)}

    def _received(self, response: ModelResponse, messages: Sequence[Message]) -> Reply:
        self._longest_prompt = max(self._longest_prompt, response.usage.input_tokens)
        if was_cut(messages, response.usage.input_tokens, self._longest_prompt):
            raise PromptTooLongError(f"The LLM {self._where} read only part of the prompt. {_ENLARGE}")
        calls, tokens = (
            tuple(map(_called, response.tool_calls)),
            (response.usage.input_tokens, response.usage.output_tokens),
        )
        text = _sound(response.text or "")
        return Reply(text, response.finish_reason in _CUT_OFF, calls, tokens if any(tokens) else None)


class _Bounded(httpx2.AsyncByteStream):
    """The client holds a whole body in memory, or a whole event, however long."""

    def __init__(self, body: httpx2.AsyncByteStream, most: int) -> None:
        self._body = body
        self._left = most

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._body:
            self._left -= len(piece)
            if self._left < 0:
                raise failures.UnexpectedModelBehavior(_ENDLESS)
            yield piece

    async def aclose(self) -> None:
        await self._body.aclose()


def _text_of(event: object) -> str:
    if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
        return event.part.content
    if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
        return event.delta.content_delta
    return ""


def _sound(text: str) -> str:
    """JSON can spell NUL and half a surrogate pair, which tokenizers and databases refuse."""
    return encodable(text).replace("\0", "")


def _portable(schema: Any) -> Any:
    """llama.cpp makes a grammar of a schema, and refuses many patterns and bounds. The broker still holds them."""
    if isinstance(schema, dict):
        kept = ((name, each) for name, each in schema.items() if name not in _UNPORTABLE or isinstance(each, dict))
        return {name: _portable(each) for name, each in kept}
    return list(map(_portable, schema)) if isinstance(schema, list) else schema


def _kind_of(error: Exception, offer: Offer, streaming: bool) -> type[LlmUnavailableError]:
    if isinstance(error, failures.ModelContextWindowExceededError) or _TOO_LONG.search(str(error)):
        return PromptTooLongError
    if streaming:
        return LlmUnavailableError if isinstance(error, _TIMEOUTS) else StreamDroppedError
    refused = isinstance(error, failures.ModelRequestRejectedError | failures.UserError) or takes_no_tools(error)
    return ToolsRefusedError if offer.tools and refused else LlmUnavailableError


def _called(part: ToolCallPart) -> Call:
    try:
        return checked_call(part.tool_name, part.args_as_dict(raise_if_invalid=True))
    except (ValueError, AssertionError):
        return UNREADABLE


def _served_at(base_url: str, name: str, api_key: str | None, max_tokens: int) -> Model:
    async def bound(response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, _BYTES_BESIDES + max_tokens * _BYTES_A_TOKEN)

    client = create_async_httpx2_client()
    client.event_hooks["response"].append(bound)
    # OpenAI's reasoning models refuse `max_tokens`, and many other servers ignore its newer name.
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=bool(openai_model_profile(name).get("openai_supports_reasoning")),
        openai_chat_streaming_requires_finish_reason=True,
        supports_json_schema_output=True,
    )
    provider = OpenAICompatibleProvider(
        "groundwell", base_url=base_url, api_key=api_key or "none", http_client=client, profile=profile
    )
    return OpenAIChatModel(name, provider=provider)


def _named(name: str) -> Model:
    try:
        return infer_model(name)
    except ImportError as error:
        extra = name.partition(":")[0]
        raise SettingsError(f"The LLM {name} needs its provider: pip install 'pydantic-ai-slim[{extra}]'.") from error
    except (failures.UserError, ValueError) as error:
        raise SettingsError(
            f"Cannot use the LLM {name}: {str(error).splitlines()[0].rstrip('.')}. Set GROUNDWELL_LLM__BASE_URL to "
            "an OpenAI-compatible server, or name the model as PROVIDER:MODEL and set that provider's key."
        ) from error


def _sent(message: Message) -> ModelMessage:
    if message.role == "assistant":
        return ModelResponse([TextPart(message.text)])
    if message.role == "system":
        return ModelRequest([SystemPromptPart(message.text)])
    images = [BinaryContent(each, media_type=f"image/{image_kind(each)}") for each in message.images]
    return ModelRequest([UserPromptPart([message.text, *images] if images else message.text)])
