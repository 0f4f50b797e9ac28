"""A regression case: a question, and what should come of it."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from app.replay.live import Script
from app.replay.masking import blanked
from app.replay.recording import Recording
from app.replies import Answer, Status
from audit.claims import without_markers
from groundwell.errors import InvalidInputError

_NOT_KEPT = ("attachment_search", "image_text")
_ROUTINE = ("knowledge_search", "memory_get", "web_search", *_NOT_KEPT)


class ExpectedCall(BaseModel, frozen=True, extra="forbid"):
    tool: str
    arguments: dict[str, Any] = {}


class Behaviour(BaseModel, frozen=True, extra="forbid"):
    """`calls` leaves out the lookups that are made with every question. With no `calls`, any will do."""

    status: Status
    answer: str | None = None
    calls: list[ExpectedCall] | None = None

    @classmethod
    def of(cls, reply: Answer) -> Self:
        made = [ExpectedCall(tool=each.tool, arguments=each.arguments) for each in reply.tools if each.state == "done"]
        made += [ExpectedCall(tool=reply.approval.tool, arguments=reply.approval.arguments)] if reply.approval else []
        answer = (
            reply.answer
            and re.sub(r" +(?=[.,。，]|$)| (?= )", "", without_markers(reply.answer), flags=re.MULTILINE).strip()
        )
        return cls(status=reply.status, answer=answer, calls=[each for each in made if each.tool not in _ROUTINE])

    def blanked(self, patterns: Sequence[re.Pattern[str]]) -> Self:
        return self.model_validate(blanked(self.model_dump(mode="json"), patterns))


class RegressionCase(BaseModel, frozen=True, extra="forbid", serialize_by_alias=True):
    """One that is `known_to_fail` is no regression until it has once passed. `steps` are the names of its spans."""

    schema_: Literal["groundwell.case.v1"] = Field("groundwell.case.v1", alias="schema")
    tags: list[str] = []
    known_to_fail: bool = False
    script: Script
    expected: Behaviour
    steps: list[str] = []


def case_from(
    recording: Recording, steps: list[str], tags: list[str], correction: str | None, patterns: Sequence[re.Pattern[str]]
) -> RegressionCase:
    """`correction` is the answer that the turn should have given; empty if it should have abstained."""
    if correction is not None:
        expected = Behaviour(status="grounded" if correction else "abstained", answer=correction or None)
    elif recording.reply is None or recording.outcome == "interrupted":
        raise InvalidInputError("That turn did not finish. Say with --expect what it should have answered.")
    else:
        expected = Behaviour.of(recording.reply)
    whole = Script.of(recording)
    script = Script.model_validate(blanked(whole.model_dump(mode="json"), patterns))
    # Without what is blanked or left out, the question may no longer get its answer.
    lacks = script != whole or any(
        each.tool in _NOT_KEPT for each in (recording.reply.tools if recording.reply else ())
    )
    unsure = correction is not None or lacks
    return RegressionCase(
        tags=tags, known_to_fail=unsure, script=script, expected=expected.blanked(patterns), steps=steps
    )
