"""A second query for a follow-up, whose hits are fused with the question's own."""

import asyncio
import contextlib
from collections.abc import Sequence

from pydantic import BaseModel

from app.sessions.history import Exchange
from app.sessions.subject import BRIEF, leans_on_history, size_of
from audit.claims import without_markers
from groundwell.errors import LlmUnavailableError
from groundwell.text.terms import content_terms
from groundwell.tools import Context
from inference.chat import ChatModel, Message, parsed
from inference.prompts import Prompts

_OF_THE_ANSWER = 200
_OF_THE_QUESTION = 500
_EXCHANGES_SHOWN = 3
_WEIGHTS = {(True, True): 2.0, (True, False): 1.0, (False, True): 0.6}
"""By whether the question refers back, and whether it is brief. One that does neither is searched alone."""
_RESOLVED_WEIGHT = 2.0


def context_for(question: str, exchanges: Sequence[Exchange], resolved: str = "") -> Context | None:
    """`resolved` is the question as a model has made it stand alone."""
    if resolved:
        return Context(resolved, _RESOLVED_WEIGHT) if resolved != question else None
    brief = size_of(question) <= BRIEF
    if not exchanges or (weight := _WEIGHTS.get((leans_on_history(question), brief))) is None:
        return None
    last = exchanges[-1]
    earlier = f"{last.query[:_OF_THE_QUESTION]} {without_markers(last.answer[:_OF_THE_ANSWER])}"
    return Context(f"{question} {question} {earlier}", weight)


class Standalone(BaseModel):
    question: str


class Resolver:
    def __init__(self, llm: ChatModel, prompts: Prompts, timeout: float) -> None:
        self._llm = llm
        self._prompts = prompts
        self._timeout = timeout

    async def standalone(self, question: str, exchanges: Sequence[Exchange]) -> str:
        """Empty if the model gives nothing usable in time."""
        shown = [
            (each.question[:_OF_THE_QUESTION], each.answer[: 2 * _OF_THE_ANSWER])
            for each in exchanges[-_EXCHANGES_SHOWN:]
        ]
        messages = [
            Message("system", self._prompts.render("resolve_instructions")),
            Message("user", self._prompts.render("resolve", question=question, exchanges=shown)),
        ]
        with contextlib.suppress(LlmUnavailableError, TimeoutError):
            found = parsed(await asyncio.wait_for(self._llm.reply(messages, Standalone), self._timeout), Standalone)
            if found and content_terms(found.question) and len(found.question) <= len(question) + _OF_THE_QUESTION:
                return found.question.strip()
        return ""
