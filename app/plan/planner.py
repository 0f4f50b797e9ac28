"""Sorts the tools into required, forbidden and candidate ones, and picks the calls that need no model."""

from dataclasses import dataclass, field, replace

from app.plan.routing import Route, Router
from app.plan.skills import GENERAL, Skill, Strategy
from app.requests import AskRequest
from app.tools.catalogue import Catalogue
from app.tools.policy import ruling
from app.tools.running import misfit
from corpora.collections import find_collection
from groundwell import Call, Declaration, Inquiry, Tool
from groundwell.errors import InvalidInputError, NotFoundError, TooLargeError
from groundwell.evidence import ChannelName
from groundwell.pool import Pool
from groundwell.storage.database import Database
from groundwell.text.parts import parts_of

MAX_FIRST_CALLS = 20


@dataclass(frozen=True, slots=True)
class Plan:
    """`tools` may be run, and `shown` are those that the model is told of. `calls` run before the model does.

    `down` has the reason for each MCP server that is missing, and `choices` describes the skills to choose from.
    """

    route: Route
    choices: tuple[str, ...] = ()
    instructions: str = ""
    collections: tuple[str, ...] = ()
    strategy: Strategy = "direct"
    tools: dict[str, Declaration] = field(default_factory=dict)
    channels: dict[str, ChannelName] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    down: dict[str, str] = field(default_factory=dict)


class Planner:
    """With `bars_private`, the model is one that private results must not reach."""

    def __init__(
        self, catalogue: Catalogue, router: Router, database: Database, pool: Pool, bars_private: bool
    ) -> None:
        self._catalogue = catalogue
        self._router = router
        self._database = database
        self._pool = pool
        self._bars_private = bars_private

    async def plan(self, request: AskRequest, inquiry: Inquiry, calls_tools: bool) -> Plan:
        suggested = self._catalogue.calls_for(inquiry)
        route = await self._router.route(inquiry.question, inquiry.principal, request.skill)
        skills = self._router.open_to(inquiry.principal)
        skill = skills.get(route.skill or "", GENERAL)
        listing = await self._catalogue.open_to(
            inquiry.principal, None if calls_tools else [*request.arguments, *skill.required]
        )
        useful = {name: each for name, each in listing.tools.items() if each.suits(inquiry)}
        tools = {name: each.declaration for name, each in useful.items() if self._is_allowed(each, skill)}
        calls = _first_calls(request, suggested, tools, skill)
        if route.choices and not any(each.settles for each in calls):
            return Plan(route, tuple(f"{name} ({skills[name].description.rstrip('.。')})" for name in route.choices))
        called = {each.tool for each in calls}
        # A required source that a privacy rule bars is as much missed as one that is down.
        wanted = (useful[each.tool].declaration for each in (*suggested, *calls) if each.tool in useful)
        needed = [each.name for each in wanted if each.required and self._in_skill(each.name, skill)]
        candidates = [name for name, each in tools.items() if name not in called or each.parameters.get("properties")]
        strategy = skill.strategy or _strategy(inquiry.question, [tools[name] for name in candidates])
        required = () if any(each.settles for each in calls) else tuple(dict.fromkeys([*skill.required, *needed]))
        if not calls_tools or (strategy == "direct" and called.issuperset(required)):
            strategy, candidates = "direct", []
        return Plan(
            route,
            instructions=skill.instructions,
            collections=await self._collections(request, route, skill, inquiry),
            strategy=strategy,
            tools=tools,
            channels={name: channel for name, channel in self._catalogue.channel_of.items() if name in tools},
            required=required,
            forbidden=tuple(name for name in useful if name not in tools),
            shown=tuple(candidates),
            calls=calls,
            down=listing.down,
        )

    def _is_allowed(self, tool: Tool, skill: Skill) -> bool:
        declared = tool.declaration
        barred = declared.private and self._bars_private
        return self._in_skill(declared.name, skill) and not barred and ruling(declared).verdict != "deny"

    def _in_skill(self, tool: str, skill: Skill) -> bool:
        return skill.allows(tool, self._catalogue.channel_of.get(tool))

    async def _collections(self, request: AskRequest, route: Route, skill: Skill, inquiry: Inquiry) -> tuple[str, ...]:
        """A collection that the caller names has to exist, whatever the other channels find."""
        if "collection" not in request.model_fields_set:
            return skill.collections or (request.collection,)
        if route.layer == "request" and skill.collections and request.collection not in skill.collections:
            raise InvalidInputError(f"The skill {route.skill} reads only: {', '.join(skill.collections)}.")

        def find() -> None:
            with self._database.read() as connection:
                find_collection(connection, inquiry.principal.tenant, request.collection)

        await self._pool.run(find)
        return (request.collection,)


def _first_calls(
    request: AskRequest, suggested: list[Call], tools: dict[str, Declaration], skill: Skill
) -> tuple[Call, ...]:
    given = [Call(name, arguments) for name, arguments in request.arguments.items()]
    for call in given:
        if call.tool not in tools:
            raise NotFoundError(f"arguments: this question can use no tool named {call.tool!r}.")
        if fault := misfit(tools[call.tool], call):
            raise InvalidInputError(f"arguments.{call.tool}: {fault}")
    calls = [*given, *(each for each in suggested if each.tool in tools and each.tool not in request.arguments)]
    if not given and (settling := [each for each in calls if each.settles]):
        return tuple(settling)
    # Reads come first, so that nothing is done for a turn that then lacks a required source.
    calls = sorted(
        (replace(each, settles=False) for each in calls), key=lambda each: tools[each.tool].effect != "readOnly"
    )
    uncalled = (tools[name] for name in skill.required if name in tools and all(each.tool != name for each in calls))
    calls += [Call(each.name) for each in uncalled if each.effect == "readOnly" and not each.parameters.get("required")]
    if len(calls) > MAX_FIRST_CALLS:
        raise TooLargeError(
            f"The question calls for more than {MAX_FIRST_CALLS} lookups. Ask about fewer things at once."
        )
    return tuple(calls)


def _strategy(question: str, candidates: list[Declaration]) -> Strategy:
    """Local lookups have been made with the question itself, so they alone are no reason to offer tools."""
    if all(each.trust == "localTrusted" and each.effect == "readOnly" for each in candidates):
        return "direct"
    return "planAndExecute" if len(parts_of(question)) > 1 else "react"
