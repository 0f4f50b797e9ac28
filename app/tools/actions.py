"""The host's own tools, as the settings declare them: HTTP actions and commands."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
from http import HTTPStatus
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from groundwell import Declaration, Evidence, Inquiry, Result, Tool
from groundwell.errors import ToolError
from groundwell.tools import Arguments, Effect, Risk
from retrieval.channels.data.http_json import picked, send
from retrieval.channels.data.options import HttpOptions
from retrieval.channels.data.rows import as_json
from retrieval.channels.options import ToolOptions

_INHERITED = ("PATH", "HOME", "LANG", "TZ")
_PIECE = 65_536


class ActionOptions(HttpOptions, frozen=True):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    effect: Effect = "externalAction"
    risk: Risk = "high"

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        self._check_url()
        return self


class CommandOptions(ToolOptions, frozen=True):
    """`run` is the program and its arguments. Nothing of the model's or the user's reaches it."""

    description: str = Field(min_length=1)
    run: list[str] = Field(min_length=1)
    env: dict[str, SecretStr] = Field({})


class HttpAction(Tool):
    def __init__(self, name: str, options: ActionOptions) -> None:
        self._options = options
        self.declaration = Declaration(
            name=name, effect=options.effect, trust=options.trust, risk=options.risk, network=True, **options.declared
        )

    def suits(self, inquiry: Inquiry) -> bool:
        return self._options.can_bind(inquiry.principal)

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        status, body = await send(self._options, self._options.bound(arguments, inquiry.principal))
        if status == HTTPStatus.NOT_FOUND:
            raise ToolError("It replied HTTP 404.")
        # It has taken effect, whatever its reply looks like.
        with contextlib.suppress(ToolError):
            if found := picked(self._options, body):
                return _reported(self.declaration, as_json(found))
        return Result()


class Command(Tool):
    def __init__(self, name: str, options: CommandOptions) -> None:
        self._options = options
        self.declaration = Declaration(name=name, description=options.description, risk="high", **options.declared)

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """It does not inherit the server's environment, which holds keys."""
        await self.check()
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        process = await asyncio.create_subprocess_exec(
            *self._options.run,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment | {name: each.get_secret_value() for name, each in self._options.env.items()},
            start_new_session=True,
        )
        assert process.stdout
        output = b""
        try:
            while piece := await process.stdout.read(_PIECE):
                output += piece[: max(0, 4 * self.declaration.budget + 4 - len(output))]
            status = await process.wait()
        except asyncio.CancelledError:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
        if status:
            raise ToolError(f"It exited with status {status}.")
        return _reported(self.declaration, output.decode(errors="replace").strip())

    async def check(self) -> str:
        if shutil.which(self._options.run[0]) is None:
            raise ToolError("Its program is not installed, or may not be run.")
        return "its program is installed"


def _reported(tool: Declaration, text: str) -> Result:
    return Result([Evidence(channel="data", title=tool.description, text=text)] if text else [], exact=True)
