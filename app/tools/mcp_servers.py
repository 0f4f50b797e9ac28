"""The tools of MCP servers. Each call has a connection of its own, so no server holds state between callers."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, SecretStr, model_validator

from groundwell import Declaration, Evidence, Inquiry, Result, Tool
from groundwell.errors import SourceUnavailableError, ToolError
from groundwell.redaction import redacted_text
from groundwell.tools import Arguments, Effect, Risk, Trust
from retrieval.channels.data.rows import as_json
from retrieval.channels.options import Name, ToolOptions

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

_LISTED_FOR = 300
_LEFT_ALONE_FOR = 30
"""In seconds, as is the one above."""
_LONGEST_DESCRIPTION = 600


class AllowedTool(BaseModel, frozen=True, extra="forbid"):
    """What the server says of a tool's effects is not believed. `name` is the server's, if that is another."""

    effect: Effect
    name: str | None = None
    description: str | None = None
    risk: Risk = "low"
    parallel_safe: bool = False


class ServerOptions(ToolOptions, frozen=True):
    command: list[str] | None = Field(None, min_length=1)
    env: dict[str, SecretStr] = Field({})
    url: SecretStr | None = None
    headers: dict[str, SecretStr] = Field({})
    trust: Trust = "externalUntrusted"
    network: bool = True
    tools: dict[Name, AllowedTool] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


class McpServer:
    def __init__(self, name: str, options: ServerOptions) -> None:
        self.name = name
        self.options = options
        self._listed: list[Tool] | str = []
        self._good_until = 0.0

    async def tools(self) -> list[Tool]:
        """Those that it has and the settings allow. A server that is down is not waited for in every turn."""
        if time.monotonic() >= self._good_until:
            try:
                self._listed, rest = await asyncio.wait_for(self._list(), self.options.timeout), _LISTED_FOR
            except (ToolError, TimeoutError) as error:
                self._listed, rest = str(error) or f"It took more than {self.options.timeout:g} s.", _LEFT_ALONE_FOR
            self._good_until = time.monotonic() + rest
        if isinstance(self._listed, str):
            raise SourceUnavailableError(self._listed)
        return self._listed

    async def _list(self) -> list[Tool]:
        async with self.connection() as client:
            page = await client.list_tools()
            offered = {each.name: each for each in page.tools}
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                offered |= {each.name: each for each in page.tools}
        return [
            _McpTool(self, name, allowed, theirs.description or name, theirs.input_schema)
            for name, allowed in self.options.tools.items()
            if (theirs := offered.get(allowed.name or name))
        ]

    @asynccontextmanager
    async def connection(self) -> AsyncIterator["Client"]:
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        options = self.options
        try:
            async with AsyncExitStack() as stack:
                if options.url:
                    http = httpx2.AsyncClient(headers=_revealed(options.headers), timeout=None, trust_env=False)
                    await stack.enter_async_context(http)
                    transport = streamable_http_client(options.url.get_secret_value(), http_client=http)
                else:
                    assert options.command
                    program, *arguments = options.command
                    started = StdioServerParameters(command=program, args=arguments, env=_revealed(options.env))
                    transport = stdio_client(started, stack.enter_context(Path(os.devnull).open("w")))  # noqa: SIM115
                yield await stack.enter_async_context(Client(transport))
        except Exception as error:  # The SDK raises whatever its transport does, often in a group.
            raise SourceUnavailableError("Its MCP server cannot be started or reached, or broke off.") from error


class _McpTool(Tool):
    def __init__(
        self, server: McpServer, name: str, allowed: AllowedTool, description: str, schema: dict[str, Any]
    ) -> None:
        self._server = server
        self._name = allowed.name or name
        self.declaration = Declaration(
            name=name,
            description=allowed.description or redacted_text(description, _LONGEST_DESCRIPTION),
            parameters=schema | {"additionalProperties": False},
            effect=allowed.effect,
            trust=server.options.trust,
            parallel_safe=allowed.parallel_safe,
            risk=allowed.risk,
            network=server.options.network,
            **server.options.declared,
        )

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        from mcp import MCPError
        from mcp.types import INVALID_PARAMS, CallToolResult, TextContent

        async with self._server.connection() as client:
            try:
                result = await client.call_tool(self._name, dict(arguments))
            except MCPError as error:
                if error.code != INVALID_PARAMS:
                    raise
                result = CallToolResult(content=[TextContent(text=error.message)], is_error=True)
        texts = _texts_of(result)
        if result.is_error:
            raise ToolError(" ".join(texts) or "It failed.")
        return Result([Evidence(channel="data", title=self.declaration.name, text=each) for each in texts], exact=True)


def _texts_of(result: "CallToolResult") -> list[str]:
    """Most servers repeat their structured content as text, but some write only a line about it."""
    blocks = [each.resource if each.type == "resource" else each for each in result.content]
    texts, data = [each.text for each in blocks if hasattr(each, "text")], result.structured_content
    if not data or result.is_error:
        return texts
    if len(texts) != 1:
        return [as_json(data)]
    repeated = texts[0].lstrip().startswith(("{", "[")) or (isinstance(data, dict) and texts[0] in data.values())
    return texts if repeated else [*texts, as_json(data)]


def _revealed(secrets: dict[str, SecretStr]) -> dict[str, str]:
    return {name: each.get_secret_value() for name, each in secrets.items()}
