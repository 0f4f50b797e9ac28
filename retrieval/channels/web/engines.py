"""Asks a search engine."""

import asyncio
import math
import re

import httpx
from pydantic import BaseModel, ValidationError

from groundwell.errors import SourceUnavailableError, ToolError
from retrieval.channels.transfer import transfer
from retrieval.channels.web.options import WebOptions

_COMMAND = re.compile(r"(?<!\S)[!:<\\]+")
"""Before a word, these choose other engines, a language or a timeout, or redirect the search."""
_MOST_BYTES = 5_000_000
_LONGEST_QUERY = 400
_ENGINE = "duckduckgo"


class Listing(BaseModel, frozen=True):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _SearxngReply(BaseModel):
    results: list[Listing]
    unresponsive_engines: list[object] = []


async def search(query: str, options: WebOptions) -> list[Listing]:
    query = _COMMAND.sub("", " ".join(query.split()))[:_LONGEST_QUERY]
    if options.searxng_url:
        return await _searxng(query, httpx.URL(str(options.searxng_url)))
    return await asyncio.to_thread(_duckduckgo, query, options.timeout)


async def _searxng(query: str, base: httpx.URL) -> list[Listing]:
    """The operator wrote its address, so it may be a private one."""
    url = base.copy_with(path=f"{base.path.rstrip('/').removesuffix('/search')}/search")
    received = await transfer("GET", url.copy_merge_params({"q": query, "format": "json"}), _MOST_BYTES)
    if received.status == httpx.codes.FORBIDDEN:
        raise ToolError("SearXNG refuses JSON. Add json to search.formats in its settings.yml.")
    try:
        reply = _SearxngReply.model_validate_json(received.or_raise())
    except ValidationError:
        raise ToolError("The reply is not SearXNG's. Correct web.searxng_url.") from None
    if reply.unresponsive_engines and not reply.results:
        raise SourceUnavailableError("SearXNG found nothing, and some of its engines did not respond.")
    return reply.results


def _duckduckgo(query: str, seconds: float) -> list[Listing]:
    """ddgs has a client of its own, so it only ever searches."""
    from ddgs.ddgs import DDGS
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    if _ENGINE not in ENGINES["text"]:  # It would ask every other engine instead.
        raise ToolError("This version of ddgs cannot ask DuckDuckGo. Set web.searxng_url.")
    try:
        found = DDGS(timeout=math.ceil(seconds)).text(query, backend=_ENGINE)
    except DDGSException as error:
        raise ToolError("DuckDuckGo cannot be reached, refused the search, or found nothing.") from error
    return [Listing(url=each.get("href"), title=each.get("title"), content=each.get("body")) for each in found]
