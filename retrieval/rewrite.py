"""One LLM call turns a query into five variants. Whatever goes wrong with it costs only the variants."""

import asyncio
import logging
import time
from typing import Any, cast

from pydantic import BaseModel, model_validator
from pydantic.alias_generators import to_camel

from groundwell.errors import LlmUnavailableError
from groundwell.text.terms import content_terms, words
from inference.chat import ChatModel, Message, parsed
from inference.prompts import Prompts
from retrieval.options import Variant

_LONGEST_VARIANT = 1000
_TIMEOUTS_BEFORE_REST = 3
_REST_SECONDS = 60
_log = logging.getLogger("groundwell.retrieval")


class Variants(BaseModel, alias_generator=to_camel):
    original_natural_language: str
    keyword_terms: str
    technical_terms: str
    code_api_config: str
    synonym_expression: str

    @model_validator(mode="before")
    @classmethod
    def _as_texts(cls, sent: Any) -> Any:
        """A model that is not held to the schema may leave a variant out, or give its terms as a list."""
        if not isinstance(sent, dict):
            return sent
        values = {name: sent.get(name) or "" for name in map(to_camel, cls.model_fields)}
        return {name: " ".join(map(str, each)) if isinstance(each, list) else each for name, each in values.items()}


class Rewriter:
    """A model that keeps missing the deadline is left alone for a while, so that not every search waits for it."""

    def __init__(self, llm: ChatModel, timeout: float, prompts: Prompts | None = None) -> None:
        self._render = (prompts or Prompts()).render
        self._llm = llm
        self._timeout = timeout
        self._timeouts = 0
        self._rests_until = 0.0

    async def variants(self, query: str) -> dict[Variant, str]:
        """By name, without those that are empty, run on, or only repeat the query or one another."""
        seen, kept = {tuple(words(query))}, {}
        for name, text in (await self._ask(query)).items():
            if len(text) <= _LONGEST_VARIANT and content_terms(text) and (spelt := tuple(words(text))) not in seen:
                seen.add(spelt)
                kept[name] = text.strip()
        return kept

    async def _ask(self, query: str) -> dict[Variant, str]:
        if time.monotonic() < self._rests_until:
            return {}
        messages = [Message("system", self._render("rewrite")), Message("user", self._render("query", query=query))]
        try:
            async with asyncio.timeout(self._timeout):
                variants = parsed(await self._llm.reply(messages, Variants), Variants)
        except TimeoutError:
            self._timeouts += 1
            if self._timeouts >= _TIMEOUTS_BEFORE_REST:
                self._rests_until = time.monotonic() + _REST_SECONDS
            _log.warning("The query was not rewritten within %g s. Raise retrieval.rewrite_timeout.", self._timeout)
            return {}
        except LlmUnavailableError as error:
            _log.warning("The query was not rewritten. %s", error)
            return {}
        self._timeouts = 0
        if variants is None:
            _log.warning("The query was not rewritten: the LLM's reply was not the JSON asked for.")
        return cast(dict[Variant, str], variants.model_dump(by_alias=True)) if variants else {}
