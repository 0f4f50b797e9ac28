"""Every tool that is set up, and which of them a principal may use."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from app.tools.mcp_servers import McpServer
from groundwell import Call, Channel, Inquiry, Principal, Tool
from groundwell.errors import SettingsError, ToolError
from groundwell.evidence import ChannelName


@dataclass(frozen=True, slots=True)
class Listing:
    """`down` has the reason for each MCP server whose tools are missing."""

    tools: dict[str, Tool]
    down: dict[str, str]


class Catalogue:
    def __init__(
        self, channels: Mapping[ChannelName, Channel], hosts: Sequence[Tool], servers: Sequence[McpServer]
    ) -> None:
        self.channels = channels
        self.servers = servers
        self.tools = [*(tool for channel in channels.values() for tool in channel.tools), *hosts]
        self.names = [*(tool.declaration.name for tool in self.tools), *(n for s in servers for n in s.options.tools)]
        self.channel_of = {tool.declaration.name: name for name, channel in channels.items() for tool in channel.tools}
        if twice := [name for name, count in Counter([*self.names, *channels]).items() if count > 1]:
            raise SettingsError(f"Two tools, or a tool and a channel, are named {twice[0]}. Rename one.")

    async def open_to(self, principal: Principal, only: Sequence[str] | None = None) -> Listing:
        """With `only`, no MCP server is asked unless it has one of those tools."""
        servers = [
            each
            for each in self.servers
            if each.options.audience.admits(principal) and (only is None or each.options.tools.keys() & set(only))
        ]
        tools, down = [each for each in self.tools if each.declaration.audience.admits(principal)], {}
        listings = await asyncio.gather(*(each.tools() for each in servers), return_exceptions=True)
        for server, listed in zip(servers, listings, strict=True):
            if isinstance(listed, ToolError):
                down[server.name] = str(listed)
            elif isinstance(listed, BaseException):
                raise listed
            else:
                tools += listed
        return Listing({each.declaration.name: each for each in tools}, down)

    def calls_for(self, inquiry: Inquiry) -> list[Call]:
        return [call for channel in self.channels.values() for call in channel.calls_for(inquiry)]

    def close(self) -> None:
        for part in (*self.channels.values(), *self.tools):
            getattr(part, "close", lambda: None)()


def plug_in(group: str, name: str) -> Any:
    """What the entry point makes when it is called. Being installed is not enough: the settings have to name it."""
    found = entry_points(group=group, name=name)
    if not found:
        raise SettingsError(f"No installed package has an entry point named {name} in the group {group}.")
    try:
        return next(iter(found)).load()()
    except Exception as error:
        raise SettingsError(f"The plug-in {name} cannot be loaded: {error!r}.") from error
