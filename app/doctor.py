"""Tries everything that the settings name, without changing anything."""

import asyncio
from collections.abc import Awaitable

from pydantic import BaseModel

from app.access.oidc import Oidc
from app.readiness import State, running_servers
from app.service import Service
from app.tools.mcp_servers import McpServer
from app.tools.policy import ruling
from groundwell import Tool
from groundwell.errors import ToolError
from inference.chat import ChatModel, Message

_LLM_SECONDS = 120
_MODEL_STATES = {
    "missing": "missing; it is downloaded when first needed",
    "downloading": "downloading",
    "ready": "ready",
}


class Check(BaseModel, frozen=True):
    name: str
    ok: bool
    detail: str


class Checkup(BaseModel, frozen=True):
    """`state` is a running server's, or else what one would be in once started."""

    ok: bool
    state: State
    checks: list[Check]


async def examine(service: Service) -> Checkup:
    catalogue = service.catalogue
    trials = [_check("llm", _greet(service.llm), _LLM_SECONDS)] if service.llm else []
    trials += [_check("oidc", _sign_in(oidc), _LLM_SECONDS)] if (oidc := service.callers.oidc) else []
    trials += [_check("cluster", service.pool.run(service.tier.check), _LLM_SECONDS)]
    trials += [_check(each.declaration.name, _try(each), each.declaration.timeout) for each in catalogue.tools]
    trials += [_check(each.name, _list(each), 2 * each.options.timeout) for each in catalogue.servers]
    checks = [Check(name="templates", ok=True, detail=f"version {service.prompts.version}")]
    checks += filter(None, await asyncio.gather(*trials))
    service.warm_up(load=False)
    models, servers = service.models.states(), list(running_servers(service.settings.home))
    checks += [Check(name=name, ok=True, detail=_MODEL_STATES[state]) for name, state in models.items()]
    checks += [
        Check(name=f"server, process {pid}", ok=each.code is None, detail=f"{each.state}. {each.detail}")
        for pid, each in servers
    ]
    ok = all(each.ok for each in checks)
    states: list[State] = ["downloading"] if "downloading" in models.values() else []
    states += [each.state for _, each in servers if each.state != "ready"]
    states += ["error"] if not ok else ["model_missing"] if "missing" in models.values() else ["ready"]
    return Checkup(ok=ok, state=states[0], checks=checks)


async def _check(name: str, trial: Awaitable[str | None], seconds: float) -> Check | None:
    """The operator is told the cause, which a user is not."""
    try:
        detail = await asyncio.wait_for(trial, seconds)
    except TimeoutError:
        return Check(name=name, ok=False, detail=f"It took more than {seconds:g} s.")
    except Exception as error:
        cause = error.__cause__ if isinstance(error, ToolError) else None
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        detail = f"{error} {str(cause or '').partition(chr(10))[0]}".strip()
        return Check(name=name, ok=False, detail=detail)
    return Check(name=name, ok=True, detail=detail) if detail else None


async def _greet(llm: ChatModel) -> str:
    await llm.reply([Message("user", "Reply with the one word: ready")])
    return "it replies"


async def _sign_in(oidc: Oidc) -> str:
    await oidc.signing_keys()
    return "its provider lists its keys"


async def _try(tool: Tool) -> str | None:
    if (ruled := ruling(tool.declaration)).verdict == "deny":
        raise ToolError(f"{tool.declaration.name} can never run. {ruled.reason}")
    return await tool.check()


async def _list(server: McpServer) -> str:
    tools = await server.tools()
    if missing := server.options.tools.keys() - {each.declaration.name for each in tools}:
        raise ToolError(f"It has no tool named {', '.join(sorted(missing))}.")
    for tool in tools:
        await _try(tool)
    return f"it has {', '.join(server.options.tools)}"
