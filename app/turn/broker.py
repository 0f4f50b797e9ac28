"""Every call of a turn goes through its broker, which numbers the evidence that comes back."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from app.plan.planner import Plan
from app.tools.policy import Exposure, ruling
from app.tools.running import Outcome, misfit
from app.turn.world import World
from groundwell import Call, Evidence, Inquiry
from groundwell.text.links import links_in
from inference.written_calls import UNREADABLE

_TOO_MANY = "It and any after it were too many for one round."
_AT_ONCE = 8
"""The most calls that a model may make in one round."""


class Broker:
    """`exact` has the ids of the evidence that was asked for by name."""

    def __init__(self, world: World, plan: Plan, inquiry: Inquiry) -> None:
        self._world = world
        self._plan = plan
        self._inquiry = inquiry
        self.outcomes: list[Outcome] = []
        self.evidence: list[Evidence] = []
        self.exact: list[int] = []

    async def run(self, calls: Sequence[Call], *, by_model: bool = False) -> None:
        """In order, except that neighbours which only read, and may, run side by side. Raises `Suspended`."""
        exposure = self._exposure() if by_model else None
        distinct = [call for at, call in enumerate(calls) if call not in calls[:at]]
        most = _AT_ONCE if by_model else len(distinct)
        for together, group in groupby(distinct[:most], lambda call: self._can_share(call, exposure)):
            for batch in [list(group)] if together else [[each] for each in group]:
                numbered = enumerate(batch, start=len(self.outcomes) + 1)
                for outcome in await asyncio.gather(*(self._call(*each, exposure) for each in numbered)):
                    self._keep(outcome)
        self.outcomes += [Outcome(each, "denied", error=_TOO_MANY) for each in distinct[most:][:1]]

    def has_made(self, call: Call) -> bool:
        made = (each.call for each in self.outcomes if each.error != _TOO_MANY)
        return any((each.tool, each.arguments) == (call.tool, call.arguments) for each in made)

    def is_dropped(self, tool: str) -> bool:
        """A tool that has failed, or that a person has turned down, is not tried again in this turn."""
        return any(each.call.tool == tool and each.state in ("failed", "declined") for each in self.outcomes)

    @property
    def missing(self) -> list[str]:
        """The required tools that have not given a result, or that have failed to give one."""
        done = {each.call.tool for each in self.outcomes if each.state == "done"}
        called = [each.call.tool for each in self.outcomes if each.state == "failed"]
        required = [*self._plan.required, *(name for name in called if self._plan.tools[name].required)]
        return [name for name in dict.fromkeys(required) if name not in done or self.is_dropped(name)]

    async def _call(self, number: int, call: Call, exposure: Exposure | None) -> Outcome:
        tool = self._plan.tools.get(call.tool)
        if call == UNREADABLE:
            return Outcome(call, "refused", error="The call could not be read.")
        if tool is None:
            return Outcome(call, "denied", error="There is no such tool.")
        if self.has_made(call) or self.is_dropped(call.tool):
            return Outcome(call, "denied", error="It has been called already.")
        if fault := misfit(tool, call):
            return Outcome(call, "refused", error=fault)
        if tool.effect != "readOnly" and any(map(self.is_dropped, self.missing)):
            return Outcome(call, "denied", error="A required source has failed.")
        ruled = ruling(tool, call, exposure)
        if ruled.verdict == "deny":
            return Outcome(call, "denied", error=ruled.reason)
        if ruled.verdict == "approval" and not await self._world.is_approved(number, tool, call, ruled.reason):
            return Outcome(call, "declined", error="It was not approved.")
        # A model's query needs no rewriting by the same model, nor its conversation.
        search = (
            replace(self._inquiry.search, rewrite=False, context=None)
            if number > len(self._plan.calls)
            else self._inquiry.search
        )
        return await self._world.call(number, tool, call, replace(self._inquiry, search=search))

    def _can_share(self, call: Call, exposure: Exposure | None) -> bool:
        tool = self._plan.tools.get(call.tool)
        if tool is None or misfit(tool, call):
            return True  # It is refused at once.
        return tool.effect == "readOnly" and tool.parallel_safe and ruling(tool, call, exposure).verdict != "approval"

    def _keep(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        for item in outcome.result.evidence:
            if item.text and all((item.source, item.text) != (each.source, each.text) for each in self.evidence):
                self.evidence.append(replace(item, id=len(self.evidence) + 1))
                self.exact += [len(self.evidence)] * outcome.result.exact

    def _exposure(self) -> Exposure | None:
        """Whatever is the company's or the user's is private to the outside, marked so or not."""
        private = any(each.result.evidence and self._plan.tools[each.call.tool].private for each in self.outcomes)
        if (
            not private
            and not self._world.recollection.exchanges
            and all(item.trust == "external" for item in self.evidence)
        ):
            return None
        found = (item.url for item in self.evidence if item.channel == "web" and item.url)
        return Exposure(self._inquiry.query, frozenset([*links_in(self._inquiry.question), *found]))
