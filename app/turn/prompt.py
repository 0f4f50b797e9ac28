"""What is said to the model, trimmed to what it can read."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

from app.plan.skills import Strategy
from app.tools.running import Outcome
from app.turn.drafting import NO_ANSWER
from groundwell import Evidence
from groundwell.text.shortening import shortened
from inference.chat import NO_TOOLS, Message, Offer
from inference.prompts import Prompts
from inference.tokens import most_tokens

_FIRST_TO_GO = ("memory", "web", "knowledge", "data")
_WORTH_KEEPING = 200


@dataclass(frozen=True, slots=True)
class Brief:
    """All that a prompt is made of. `following` are the messages after the question, such as a correction.

    Tool results stand among the evidence, not in messages of their own, so that every provider reads them alike.
    """

    question: str
    evidence: Sequence[Evidence]
    images: tuple[bytes, ...] = ()
    instructions: str = ""
    strategy: Strategy = "direct"
    required: Sequence[str] = ()
    calls: Sequence[Outcome] = ()
    rounds: int = 0
    history: Sequence[Message] = ()
    following: Sequence[Message] = ()
    offer: Offer = NO_TOOLS

    def messages(self, prompts: Prompts) -> list[Message]:
        values: dict[str, object] = {each.name: getattr(self, each.name) for each in fields(self)}
        values |= {"standings": {item.trust for item in self.evidence}, "no_answer": NO_ANSWER}
        values |= {"tools": [each.name for each in self.offer.tools]}
        return [
            Message("system", prompts.render("instructions", **values)),
            *self.history,
            Message("user", prompts.render("question", **values), self.images),
            *self.following,
        ]

    def text(self, prompts: Prompts) -> str:
        tools = (json.dumps([each.name, each.description, each.parameters]) for each in self.offer.tools)
        return "".join([*(each.text for each in self.messages(prompts)), *tools])


def trimmed(brief: Brief, prompts: Prompts, characters: int, tokens: int) -> Brief:
    """History goes first, oldest first; then each channel's evidence, last first. The question never does."""
    limits: list[tuple[Callable[[str], int], int]] = [(len, characters), (most_tokens, tokens)]
    for size, limit in limits:
        while (brief.history or brief.evidence) and size(text := brief.text(prompts)) > limit:
            brief = _shorter(brief, len(text) - len(text) * limit // size(text))
    return brief


def _shorter(brief: Brief, excess: int) -> Brief:
    if brief.history:
        return replace(brief, history=brief.history[2:])
    last = min(reversed(brief.evidence), key=lambda item: _FIRST_TO_GO.index(item.channel))
    room = len(last.text) - excess
    rest = shortened(last, room) if room >= _WORTH_KEEPING else None
    return replace(brief, evidence=[each for item in brief.evidence if (each := rest if item is last else item)])
