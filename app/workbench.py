"""Runs one tool, or one step of a turn, by itself: for an admin who is looking into something."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, TypeAdapter

from app.audit_request import AuditRequest, QuoteRequest
from app.quoting.across import quote_across
from app.requests import AskRequest, Request, SearchRequest, ToolRun
from app.service import Service
from app.tools.policy import ruling
from app.tools.running import Outcome, misfit, run_call
from groundwell import Call, Principal
from groundwell.errors import ForbiddenError, InvalidInputError, NotFoundError

_PASSAGES = 5


class StepInfo(BaseModel, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


async def run_tool(service: Service, principal: Principal, name: str, run: ToolRun) -> Outcome:
    """The broker's rules hold here as they do in a turn."""
    tool, call = (await service.catalogue.open_to(principal, [name])).tools.get(name), Call(name, run.arguments)
    if tool is None:
        raise NotFoundError(f"There is no tool named {name!r}.")
    asked = AskRequest(question=run.question or name, collection=run.collection)
    inquiry, declared = asked.inquiry(principal, datetime.now(UTC), _PASSAGES), tool.declaration
    if fault := misfit(declared, call) or (not tool.suits(inquiry) and "It is of no use to this caller or question."):
        raise InvalidInputError(fault)
    ruled = ruling(declared)
    if ruled.verdict == "deny" or (ruled.verdict == "approval" and not run.approve):
        raise ForbiddenError(ruled.reason + " Send approve: true to run it." * (ruled.verdict == "approval"))
    if ruled.verdict == "approval" and declared.approvers and not principal.is_among(declared.approvers):
        raise ForbiddenError(f"Only a member of {' or '.join(declared.approvers)} may approve this.")
    return await run_call(tool, call, inquiry)


async def _plan(service: Service, principal: Principal, request: AskRequest) -> object:
    outside = service.turn_parts.outside
    assert outside
    calls_tools = bool(outside.drafter and outside.drafter.writer.calls_tools)
    return await outside.planner.plan(request, request.inquiry(principal, datetime.now(UTC), _PASSAGES), calls_tools)


async def _quote(service: Service, principal: Principal, request: QuoteRequest) -> object:
    evidence, quoter = request.case().evidence, service.turn_parts.quoter
    return {"answer": await service.pool.run(lambda: quote_across(request.question, evidence, (), quoter))}


@dataclass(frozen=True, slots=True)
class _Step:
    description: str
    takes: type[Request]
    run: Callable[[Service, Principal, Any], Awaitable[object]]


_STEPS = {
    "plan": _Step("The skill, tools and first calls that a question gets.", AskRequest, _plan),
    "search": _Step(
        "The passages that match a query.", SearchRequest, lambda service, who, request: service.search(request, who)
    ),
    "quote": _Step("What would be quoted from some evidence.", QuoteRequest, _quote),
    "audit": _Step(
        "An answer, checked against its evidence.", AuditRequest, lambda service, _, request: service.audit(request)
    ),
}


def steps() -> list[StepInfo]:
    return [
        StepInfo(name=name, description=each.description, parameters=each.takes.model_json_schema())
        for name, each in _STEPS.items()
    ]


async def run_step(service: Service, principal: Principal, name: str, given: dict[str, Any]) -> Any:
    """As JSON."""
    if name not in _STEPS:
        raise NotFoundError(f"There is no step named {name!r}. The steps are: {', '.join(_STEPS)}.")
    result = await _STEPS[name].run(service, principal, _STEPS[name].takes.of(**given))
    return TypeAdapter(type(result)).dump_python(result, mode="json", by_alias=True)
