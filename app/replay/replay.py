"""Runs the turn's own code on its record, with no network and no side effect, up to the first divergence."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from app.quoting.quoter import Quoter
from app.replay.recording import Recording
from app.replies import Answer, Failure
from app.turn.events import unheard
from app.turn.journal import Journal, adapter_for, digest_of, has_raised
from app.turn.machine import state_of
from app.turn.parts import Parts
from app.turn.run import run_turn
from app.turn.world import Opening, World
from audit.auditor import Auditor
from audit.options import AuditOptions
from groundwell import GroundwellError
from groundwell.errors import InvalidInputError, LlmUnavailableError, ModelUnavailableError
from groundwell.pool import Pool
from inference.chat import NO_TOOLS, ChatModel, Message, Offer, Reply
from inference.models import Models
from inference.prompts import Prompts

T = TypeVar("T")
_OWN_WORK = ("quote", "audit")
"""These steps are run again. The others came from outside, and are read back."""


class Divergence(BaseModel, frozen=True):
    step: str
    what: str
    recorded: Any = None
    replayed: Any = None


class ReplayReport(BaseModel, frozen=True, serialize_by_alias=True):
    """`as_recorded` lists the steps of our own that could not be run again, as for want of a model."""

    schema_: Literal["groundwell.replay.v1"] = Field("groundwell.replay.v1", alias="schema")
    diverged: bool
    divergence: Divergence | None = None
    result: Answer | None = None
    error: Failure | None = None
    as_recorded: list[str] = []


class _Diverged(BaseException):
    def __init__(self, divergence: Divergence) -> None:
        self.divergence = divergence


class Replay(Journal):
    """With `adopts`, the record is brought into line with what the turn does now, wherever that changes no verdict."""

    def __init__(self, recording: Recording, *, adopts: bool = False) -> None:
        super().__init__()
        self.load(recording.record.model_dump())
        self._recording = recording
        self._adopts = adopts
        self._unmade = dict.fromkeys(self.steps)
        self._unheard = {step: list(replies) for step, replies in self.judged.items()}
        self.as_recorded = list(recording.as_recorded)

    async def run(self, models: Models, pool: Pool) -> ReplayReport:
        result, error, recording = None, None, self._recording
        try:
            opening = adapter_for(Opening).validate_python(self.steps.get("open"))
            world = World(_parts(opening, recording, models, pool), recording.principal, self)
            try:
                result = await run_turn(recording.request, world, opening.trace_id, unheard)
            except GroundwellError as raised:
                error = world.failure(raised)
            divergence = self._at_the_end(result, error)
        except _Diverged as stopped:
            # The record of a turn that was stopped, or that met a fault of ours, breaks off.
            crashed = recording.error is not None and recording.error.code == GroundwellError.code
            breaks_off = (
                (recording.outcome == "stopped" or crashed)
                and not self._unmade
                and stopped.divergence.step not in self.steps
            )
            divergence = None if breaks_off else stopped.divergence
        except ValidationError as damage:
            raise InvalidInputError("The record is damaged, or from another release.") from damage
        return ReplayReport(
            diverged=bool(divergence), divergence=divergence, result=result, error=error, as_recorded=self.as_recorded
        )

    async def step(self, name: str, kind: type[T], run: Callable[[], Awaitable[T]], given: object = None) -> T:
        if name not in self.steps:
            if state_of(name) == "decision":
                return await run()
            raise _Diverged(
                Divergence(
                    step=name, what="The recorded turn took no such step.", recorded=next(iter(self._unmade), None)
                )
            )
        self._unmade.pop(name, None)
        if self._adopts:
            self.inputs[name] = digest_of(given)
        elif state_of(name) != "decision" and self.inputs.get(name) != digest_of(given):
            raise _Diverged(Divergence(step=name, what="It is given something else than it was.", replayed=repr(given)))
        if state_of(name) in _OWN_WORK and name not in self.as_recorded and not has_raised(self.steps[name]):
            await self._check(name, kind, run)
        return await super().step(name, kind, run, given)

    async def judge(
        self, step: str, llm: ChatModel, messages: Sequence[Message], shape: type[BaseModel] | None
    ) -> Reply:
        text = replies.pop(0) if (replies := self._unheard.get(step)) else None
        return await llm.reply(messages) if text is None else Reply(text)

    async def _check(self, name: str, kind: type[T], run: Callable[[], Awaitable[T]]) -> None:
        try:
            now = adapter_for(kind).dump_python(await run(), mode="json")
        except ModelUnavailableError:
            return self.as_recorded.append(name)
        recorded, replayed = _gist(self.steps[name]), _gist(now)
        if recorded == replayed:
            return None
        if self._adopts or "auditUnavailable" in str([recorded, replayed]):
            return self.as_recorded.append(name)
        raise _Diverged(Divergence(step=name, what="It gives another result.", recorded=recorded, replayed=replayed))

    def _at_the_end(self, result: Answer | None, error: Failure | None) -> Divergence | None:
        recording = self._recording
        if self._unmade:
            return Divergence(step=next(iter(self._unmade)), what="The turn no longer takes this step.")
        if recording.outcome == "stopped" or (self._adopts and result and recording.reply):
            return None
        if (before := recording.error and recording.error.code) != (
            now := error.code if error else result and result.error and result.error.code
        ):
            return Divergence(step="end", what="Its error differs.", recorded=before, replayed=now)
        was, has = (each.model_dump(mode="json") if each else {} for each in (recording.reply, result))
        for name in (each for each in was if was[each] != has.get(each)):
            return Divergence(step="end", what=f"Its {name} differs.", recorded=was[name], replayed=has.get(name))
        return None


class _NoJudge:
    """Where the record has no reply, the judge gave none."""

    async def reply(
        self, messages: Sequence[Message], shape: type[BaseModel] | None = None, offer: Offer = NO_TOOLS
    ) -> Reply:
        raise LlmUnavailableError("The record has no reply from the judge here.")

    async def stream(self, messages: Sequence[Message], offer: Offer = NO_TOOLS) -> AsyncGenerator[Reply]:
        yield await self.reply(messages)


def _parts(opening: Opening, recording: Recording, models: Models, pool: Pool) -> Parts:
    setup, prompts = opening.setup, Prompts(recording.templates)
    models = models.at_hand(setup.english, setup.multilingual)
    own = Path(setup.calibration) if setup.calibration and Path(setup.calibration).is_file() else None
    options = AuditOptions(mode=setup.mode, strictness=setup.strictness, calibration=own)
    auditor = Auditor(models, options, _NoJudge() if setup.judge is not None else None, pool.run, prompts)
    return Parts(setup, pool, prompts, Quoter(models), auditor, None)


def _gist(result: Any) -> Any:
    """Of an audit, all but the figures, whose last digits depend on the processor."""
    if isinstance(result, str):
        return result
    report = result["report"]
    return {
        "passed": report["passed"],
        "claims": [[each["text"], each["verdict"]] for each in report["claims"]],
        "issues": [each["code"] for each in report["issues"]],
    }
