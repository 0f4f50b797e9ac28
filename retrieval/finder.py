"""Runs a search off the event loop, while the LLM rewrites its query."""

import asyncio
import logging
from collections.abc import Callable
from functools import cached_property

from groundwell.errors import SettingsError
from groundwell.pool import Pool
from inference.chat import ChatModel
from inference.prompts import Prompts
from retrieval.options import RetrievalOptions
from retrieval.rewrite import Rewriter
from retrieval.search import Found, Query, Searcher


class Finder:
    """`llm` is called only for a query that is to be rewritten. Any other search is one hop to the pool."""

    def __init__(
        self,
        pool: Pool,
        searcher: Searcher,
        options: RetrievalOptions,
        llm: Callable[[], ChatModel | None],
        prompts: Prompts,
    ) -> None:
        self._pool = pool
        self._searcher = searcher
        self._options = options
        self._llm = llm
        self._prompts = prompts

    @cached_property
    def _rewriter(self) -> Rewriter | None:
        try:
            llm = self._llm()
        except SettingsError as error:
            logging.getLogger("groundwell.retrieval").warning("Queries are not rewritten. %s", error)
            return None
        return Rewriter(llm, self._options.rewrite_timeout, self._prompts) if llm else None

    async def find(self, query: Query, rewrite: bool | None) -> Found:
        """Where `rewrite` is None, the options decide."""
        rewriter = self._rewriter if (self._options.rewrite if rewrite is None else rewrite) else None
        if rewriter is None:
            return await self._pool.run(lambda: self._searcher.search(query))
        rewriting = asyncio.create_task(rewriter.variants(query.text))
        try:
            original = await self._pool.run(lambda: self._searcher.rank(query))
            variants = await rewriting
        finally:
            rewriting.cancel()
        return await self._pool.run(lambda: self._searcher.search(query, original, variants))
