"""How a turn has ended, and the reply that says so."""

from dataclasses import dataclass, replace
from typing import Any

from app.plan.planner import Plan
from app.replies import Approval, Failure, Status, ToolUse
from app.tools.running import Outcome
from app.turn.broker import Broker
from app.turn.wording import Wording
from audit.report import AuditReport


@dataclass(frozen=True, slots=True)
class Ending:
    """With no `message`, the status's own is given."""

    status: Status
    attempts: int = 0
    text: str | None = None
    audit: AuditReport | None = None
    message: str | None = None
    approval: Approval | None = None
    error: Failure | None = None


def for_want_of_a_tool(plan: Plan, broker: Broker, say: Wording, *, can_still_call: bool) -> Ending | None:
    """A tool has a question for the user, or a required one has given no result."""
    if asked := [each.result.asks for each in broker.outcomes if each.result.asks]:
        return Ending("needs_clarification", message=asked[0])
    for name in broker.missing:
        if name not in plan.tools:
            return Ending("abstained", message=say("required", tool=name, reason=say("barred")))
        if broker.is_dropped(name):
            reason = next(each.error for each in broker.outcomes if each.call.tool == name and each.error)
            return Ending("abstained", message=say("required", tool=name, reason=reason))
        if not (can_still_call and name in plan.shown):
            schema = plan.tools[name].parameters
            if wanted := [_described(each, schema["properties"].get(each, {})) for each in schema.get("required", ())]:
                return Ending("needs_clarification", message=say("incomplete", wanted="; ".join(wanted)))
            return Ending("abstained", message=say("required", tool=name, reason=say("uncalled")))
    return None


def with_deeds(ending: Ending, plan: Plan, broker: Broker, say: Wording) -> Ending:
    """Where there is no answer but something was to be done, the message says what became of that."""
    deeds = _deeds(plan, broker)
    if ending.status in ("grounded", "needs_approval") or not deeds or any(each.result.asks for each in deeds):
        return ending
    told = " ".join(_deed(each, say) for each in deeds)
    aside = all(plan.channels.get(each.call.tool) == "memory" and not each.call.settles for each in deeds)
    if aside or ending.message:
        return replace(ending, message=f"{told} {ending.message or say(ending.status)}")
    return Ending("acknowledged", ending.attempts, message=told)


def notices_of(ending: Ending, plan: Plan, broker: Broker, say: Wording) -> list[str]:
    """Each source that failed, or has something to say of its result; and beside an answer, what was done."""
    deeds = _deeds(plan, broker)
    failed = [
        (f"{plan.channels[name]}: {name}" if (name := each.call.tool) in plan.channels else name, each.error)
        for at, each in enumerate(broker.outcomes)
        if each not in deeds and (each.state == "failed" or (each.error and at < len(plan.calls)))
    ]
    notices = [_deed(each, say) for each in deeds if ending.status in ("grounded", "needs_approval")]
    notices += [say("failed", tool=name, reason=reason) for name, reason in (*plan.down.items(), *failed)]
    return notices + [each.result.notice for each in broker.outcomes if each.result.notice]


def _deeds(plan: Plan, broker: Broker) -> list[Outcome]:
    """The calls that were to change something, but for those of the model's that were turned away unrun."""
    return [
        each
        for at, each in enumerate(broker.outcomes)
        if each.call.tool in plan.tools
        and plan.tools[each.call.tool].effect != "readOnly"
        and (at < len(plan.calls) or each.state in ("done", "failed", "declined"))
    ]


def _described(name: str, schema: dict[str, Any]) -> str:
    return name.replace("_", " ") + (f" ({schema['description']})" if "description" in schema else "")


def uses_of(plan: Plan, broker: Broker) -> list[ToolUse]:
    return [
        ToolUse(
            tool=each.call.tool,
            channel=plan.channels.get(each.call.tool),
            arguments=each.call.arguments,
            state=each.state,
            error=each.error,
        )
        for each in broker.outcomes
    ]


def _deed(outcome: Outcome, say: Wording) -> str:
    tool = outcome.call.tool
    if outcome.state == "done":
        return say(tool if tool in ("memory_write", "memory_forget") else "done", tool=tool)
    if outcome.state == "refused":
        return outcome.error or ""
    return say("declined" if outcome.state == "declined" else "failed", tool=tool, reason=outcome.error)
