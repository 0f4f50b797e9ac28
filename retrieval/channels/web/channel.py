"""The web channel."""

import asyncio
import contextlib
import mimetypes
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from corpora.document import Document, Reading, storable
from corpora.readers.kinds import is_readable
from corpora.readers.limits import Limits
from groundwell import Call, Declaration, Evidence, GroundwellError, Inquiry, Result, Tool, takes
from groundwell.errors import ToolError
from groundwell.pool import Pool
from groundwell.text.links import links_in, without_links
from groundwell.tools import Arguments
from inference.models import Models
from retrieval.channels.passages import best_passages
from retrieval.channels.reading import read_files
from retrieval.channels.web.engines import search
from retrieval.channels.web.guard import GuardedClient, Page
from retrieval.channels.web.options import WebOptions

_LISTINGS = 8
_SHARE_FOR_PAGES = 0.4
"""Of the time that the search has left. Reading them gets as much again."""


class WebChannel:
    def __init__(
        self, options: WebOptions, pool: Pool, models: Models, limits: Limits, client: GuardedClient | None = None
    ) -> None:
        parts = options, pool, models, limits, client or GuardedClient(options)
        self.tools = [_WebSearch(*parts), _FetchUrl(*parts)]

    def calls_for(self, inquiry: Inquiry) -> Sequence[Call]:
        """A question about a page is not searched for: its address may be meant for no engine's eyes."""
        fetches = [Call("fetch_url", {"url": each}) for each in links_in(inquiry.query)]
        return fetches or [Call("web_search", {"query": inquiry.query})]


class _WebTool(Tool):
    _describes: tuple[str, str, dict[str, Any]]

    def __init__(self, options: WebOptions, pool: Pool, models: Models, limits: Limits, client: GuardedClient) -> None:
        self._options = options
        self._pool = pool
        self._models = models
        self._limits = limits.model_copy(update={"seconds": options.timeout * _SHARE_FOR_PAGES})
        self._client = client
        name, description, parameters = self._describes
        self.declaration = Declaration(
            name=name,
            description=description,
            parameters=parameters,
            effect="readOnly",
            trust="externalUntrusted",
            parallel_safe=True,
            private=False,
            network=True,
            timeout=options.timeout,
            budget=4000 * options.passages,
            audience=options.audience,
            required=options.required,
        )

    async def _ranked(self, question: str, documents: list[tuple[str, Document]], inquiry: Inquiry) -> Result:
        origin, most = Evidence(channel="web", trust="external", as_of=inquiry.now, text=""), self._options.passages
        placed = [(replace(origin, source=url, url=url), document) for url, document in documents]
        return Result(await self._pool.run(lambda: best_passages(question, placed, most, self._models)))

    async def _read(self, pages: Sequence[Page]) -> list[Reading]:
        return await self._pool.run(lambda: read_files([(_file_name(each), each.body) for each in pages], self._limits))


class _WebSearch(_WebTool):
    _describes = "web_search", "Search the public web.", takes(query={"type": "string", "pattern": r"\S"})

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """The engine's own summary stands in for each page that is not fetched or cannot be read."""
        deadline = time.monotonic() + self._options.timeout
        found = reversed(await search(arguments["query"], self._options))
        listed = dict(
            reversed({each.url: each for each in found if each.url and self._client.allows(each.url)}.items())
        )
        documents = {
            url: Document(title=storable(each.title or ""), text=storable(each.content or ""))
            for url, each in list(listed.items())[:_LISTINGS]
        }
        first, seconds = list(documents)[: self._options.pages], (deadline - time.monotonic()) * _SHARE_FOR_PAGES
        fetched = zip(first, await asyncio.gather(*(self._page(url, seconds) for url in first)), strict=True)
        pages = {url: page for url, page in fetched if page}
        readings = await self._read(list(pages.values()))
        for url, reading in zip(pages, readings, strict=True):
            if reading.documents and len((read := reading.documents[0]).text) >= len(documents[url].text):
                documents[url] = replace(read, title=documents[url].title) if read.title_is_name else read
        return await self._ranked(arguments["query"], list(documents.items()), inquiry)

    async def check(self) -> str:
        return f"a search gives {len(await search('weather', self._options))} results"

    async def _page(self, url: str, seconds: float) -> Page | None:
        with contextlib.suppress(GroundwellError, TimeoutError):
            return await asyncio.wait_for(self._client.fetch(url), seconds)
        return None


class _FetchUrl(_WebTool):
    _describes = "fetch_url", "Read a web page.", takes(url={"type": "string", "format": "uri", "maxLength": 4000})

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        page = await self._client.fetch(arguments["url"])
        (reading,) = await self._read([page])
        if not reading.documents:
            raise ToolError(f"The page {'; '.join(reading.problems) or 'has no text'}.")
        documents = [(page.url, replace(each, title="") if each.title_is_name else each) for each in reading.documents]
        return await self._ranked(without_links(inquiry.query), documents, inquiry)


def _file_name(page: Page) -> str:
    """The media type chooses the reader, and failing that the address does."""
    declared = f"page{mimetypes.guess_extension(page.media_type) or ''}"
    return next((each for each in (declared, urlsplit(page.url).path) if is_readable(each)), "page.html")
