"""Asks a recorded question of today's model, index and sources. Nothing is stored, and no tool has an effect."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from app.replay.recording import Recording
from app.replies import Answer, Failure
from app.requests import AskRequest
from app.tools.running import Outcome
from app.turn.events import unheard
from app.turn.journal import Journal
from app.turn.parts import Parts
from app.turn.run import run_turn
from app.turn.world import World
from groundwell import Call, Declaration, GroundwellError, Inquiry, Principal
from groundwell.tracing import Span, Trace


class Script(BaseModel, frozen=True, extra="forbid"):
    """A question with its history. `deeds` stand in for the calls that would change something, and `approved` names
    the tools for which a person said yes or no.
    """

    request: dict[str, object]
    principal: Principal
    deeds: list[Outcome] = []
    approved: dict[str, bool] = {}

    @classmethod
    def of(cls, recording: Recording) -> Self:
        steps = recording.record.journal
        request = {
            name: value
            for name, value in recording.record.request.items()
            if name not in ("session_id", "snapshot_id", "stream", "images")
        }
        history = [
            {"role": role, "content": each[part]}
            for each in steps.get("recall", {}).get("exchanges", ())
            for role, part in (("user", "question"), ("assistant", "answer"))
            if each[part]
        ]
        tools = steps.get("plan", {}).get("tools", {})
        calls = (step for name, step in steps.items() if name.startswith("tool."))
        asked = (step for name, step in steps.items() if name.startswith("approval."))
        who = recording.principal
        return cls(
            request=request | ({"history": history} if history else {}),
            principal=Principal(who.tenant, who.user, who.groups, who.operator, delegated=who.delegated),
            deeds=[each for each in calls if tools[each["call"]["tool"]]["effect"] != "readOnly"],
            approved={
                each["tool"]: steps[decision] for each in asked if (decision := f"decision.{each['id']}") in steps
            },
        )


@dataclass(frozen=True, slots=True)
class Rehearsed:
    result: Answer | None
    error: Failure | None
    spans: list[Span]


async def rehearse(script: Script, parts: Parts) -> Rehearsed:
    world, trace = _Rehearsal(parts, script), Trace()
    try:
        with trace.recording():
            result = await run_turn(AskRequest.of(**script.request), world, trace.trace_id, unheard)
    except GroundwellError as error:
        return Rehearsed(None, world.failure(error), trace.finished(error.code, content=False))
    return Rehearsed(result, None, trace.finished(None, content=False))


class _Rehearsal(World):
    def __init__(self, parts: Parts, script: Script) -> None:
        super().__init__(parts, script.principal, Journal())
        self._script = script

    async def is_approved(self, number: int, declared: Declaration, call: Call, reason: str) -> bool:
        """A read that needs approval would really be sent, and nobody has approved today's arguments."""
        if declared.effect != "readOnly" and call.tool in self._script.approved:
            return self._script.approved[call.tool]
        return await super().is_approved(number, declared, call, reason)

    async def _run_tool(self, declared: Declaration, call: Call, inquiry: Inquiry) -> Outcome:
        if declared.effect == "readOnly":
            return await super()._run_tool(declared, call, inquiry)
        return next((each for each in self._script.deeds if each.call == call), Outcome(call, "done"))
