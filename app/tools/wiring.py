"""Builds the channels and tools that the settings ask for."""

from collections.abc import Callable

from app.settings import Settings
from app.tools.actions import Command, HttpAction
from app.tools.catalogue import Catalogue, plug_in
from app.tools.mcp_servers import McpServer
from groundwell import Channel, Tool
from groundwell.errors import SettingsError
from groundwell.evidence import ChannelName
from groundwell.pool import Pool
from inference.models import Models
from retrieval.channels.data.channel import DataChannel
from retrieval.channels.knowledge import KnowledgeChannel
from retrieval.channels.memory.channel import MemoryChannel
from retrieval.channels.memory.store import Memories
from retrieval.channels.options import ChannelOptions
from retrieval.finder import Finder

_BUILT_IN = (
    "knowledge_search", "local_data_summary", "image_text", "attachment_search", "current_time",
    "web_search", "fetch_url", "memory_get", "memory_write", "memory_forget",
)  # fmt: skip


def build_catalogue(settings: Settings, finder: Finder, memories: Memories, models: Models, pool: Pool) -> Catalogue:
    def web() -> Channel:
        from retrieval.channels.web.channel import WebChannel

        return WebChannel(settings.web, pool, models, settings.reading)

    built_in: dict[ChannelName, tuple[ChannelOptions, Callable[[], Channel]]] = {
        "data": (settings.data, lambda: DataChannel(settings.data, settings.sources, pool, models, settings.reading)),
        "knowledge": (settings.knowledge, lambda: KnowledgeChannel(finder, settings.knowledge)),
        "web": (settings.web, web),
        "memory": (settings.memory, lambda: MemoryChannel(settings.memory, memories, pool)),
    }
    channels = {
        name: plug_in("groundwell.channels", options.plugin) if options.plugin else build()
        for name, (options, build) in built_in.items()
        if options.enabled
    }
    hosts: list[Tool] = [plug_in("groundwell.tools", name) for name in settings.tools.plugins]
    hosts += [HttpAction(name, each) for name, each in settings.actions.items()]
    hosts += [Command(name, each) for name, each in settings.commands.items()]
    catalogue = Catalogue(channels, hosts, [McpServer(name, each) for name, each in settings.mcp.items()])
    _check_skills(settings, catalogue)
    return catalogue


def _check_skills(settings: Settings, catalogue: Catalogue) -> None:
    """A misspelt name would forbid nothing. The tools of a channel that is switched off may still be named."""
    known = {*catalogue.names, *settings.sources, *_BUILT_IN}
    for name, skill in settings.skills.items():
        listed = {*(skill.tools or ()), *skill.forbidden} - {"data", "knowledge", "web", "memory"}
        if unknown := (listed | set(skill.required)) - known:
            raise SettingsError(
                f"The skill {name} names {min(unknown)}, which is none of the tools: {', '.join(sorted(known))}."
            )
