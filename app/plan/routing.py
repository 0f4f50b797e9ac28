"""Finds the skill for a question: by the operator's rules, then by likeness to examples, then by asking the model."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from app.plan.skills import Skill
from groundwell import Principal
from groundwell.errors import LlmUnavailableError, NotFoundError
from groundwell.pool import Pool
from groundwell.text.language import language_of
from inference.chat import ChatModel, Message, parsed
from inference.models import Models
from inference.prompts import Prompts

_FAR_BELOW = 0.35
_NEAR_FROM = 0.55
_CLEAR_LEAD = 0.05
"""These three are cosines."""
_SURE_FROM = 0.6
_MODEL_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Route:
    """With `choices`, the user has to say which of those skills is meant."""

    skill: str | None = None
    layer: Literal["request", "rule", "examples", "model"] | None = None
    confidence: float = 1.0
    choices: tuple[str, ...] = ()


class Choice(BaseModel):
    skill: str
    confidence: float = Field(ge=0, le=1)


class Router:
    def __init__(
        self, skills: Mapping[str, Skill], models: Models, pool: Pool, llm: ChatModel | None, prompts: Prompts
    ) -> None:
        self._skills = skills
        self._models = models
        self._pool = pool
        self._llm = llm
        self._prompts = prompts
        self._vectors: dict[tuple[str, str], np.ndarray] = {}

    def open_to(self, principal: Principal) -> dict[str, Skill]:
        return {name: each for name, each in self._skills.items() if each.audience.admits(principal)}

    async def route(self, question: str, principal: Principal, named: str | None) -> Route:
        skills = self.open_to(principal)
        if named is not None:
            if named not in skills:
                raise NotFoundError(
                    f"There is no skill named {named!r}. The skills are: {', '.join(skills) or 'none'}."
                )
            return Route(named, "request")
        for name, skill in skills.items():
            if any(rule.search(question) for rule in skill.rules):
                return Route(name, "rule")
        if not (skills := {name: each for name, each in skills.items() if each.examples}):
            return Route()
        likeness = await self._pool.run(lambda: self._likeness(question, skills))
        best = max(likeness.values())
        rivals = tuple(name for name, each in likeness.items() if each > best - _CLEAR_LEAD)
        if best >= _NEAR_FROM and len(rivals) == 1:
            return Route(rivals[0], "examples", best)
        if best >= _FAR_BELOW and (chosen := await self._chosen(question, skills)):
            return chosen
        return (
            Route(None, "examples", best, rivals) if best >= _NEAR_FROM else Route(None, "examples", 1 - max(best, 0))
        )

    def _likeness(self, question: str, skills: Mapping[str, Skill]) -> dict[str, float]:
        """To each skill's nearest example."""
        texts = (question, *(example for skill in skills.values() for example in skill.examples))
        model = self._models.reading(set(map(language_of, texts))).encoder
        encoder = self._models.encoder(model)
        for name, skill in skills.items():
            if (model, name) not in self._vectors:
                self._vectors[model, name] = np.stack(list(map(encoder.embed_query, skill.examples)))
        asked = encoder.embed_query(question)
        return {name: round(float((self._vectors[model, name] @ asked).max()), 3) for name in skills}

    async def _chosen(self, question: str, skills: Mapping[str, Skill]) -> Route | None:
        """None if the model gives no usable reply."""
        render, choice = self._prompts.render, None
        messages = [Message("system", render("route", skills=skills)), Message("user", render("query", query=question))]
        with contextlib.suppress(LlmUnavailableError, TimeoutError):
            if self._llm:
                choice = parsed(await asyncio.wait_for(self._llm.reply(messages, Choice), _MODEL_SECONDS), Choice)
        if choice is None or choice.skill not in (*skills, "none"):
            return None
        if choice.confidence < _SURE_FROM:
            return Route(None, "model", choice.confidence, tuple(skills))
        return Route(choice.skill if choice.skill in skills else None, "model", choice.confidence)
