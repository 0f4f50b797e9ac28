"""The company's documents."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import cast

from corpora.scope import Scope
from corpora.validity import MAX_AGE, day_of
from groundwell import Call, Declaration, Evidence, Inquiry, Result, Tool, takes
from groundwell.principal import EVERYONE
from groundwell.tools import Arguments
from retrieval.channels.options import ChannelOptions, Seconds
from retrieval.finder import Finder
from retrieval.modes import Mode
from retrieval.search import Match, Query

NAME = "knowledge_search"
_BUDGET = 200_000
"""The number of passages bounds a result long before this does."""


class KnowledgeOptions(ChannelOptions, frozen=True):
    """The timeout is long because the first search may have to fetch and prepare a model."""

    timeout: Seconds = 600
    required: bool = False
    private: bool = False


class KnowledgeChannel:
    def __init__(self, finder: Finder, options: KnowledgeOptions) -> None:
        self.tools = [_KnowledgeSearch(finder, options)]

    def calls_for(self, inquiry: Inquiry) -> Sequence[Call]:
        return [Call(NAME, {"query": inquiry.query})]


class _KnowledgeSearch(Tool):
    def __init__(self, finder: Finder, options: KnowledgeOptions) -> None:
        self._finder = finder
        self.declaration = Declaration(
            name=NAME,
            description="Search the company's documents.",
            parameters=takes(query={"type": "string", "pattern": r"\S", "description": "What to look for."}),
            effect="readOnly",
            trust="localTrusted",
            parallel_safe=True,
            private=options.private,
            timeout=options.timeout,
            budget=_BUDGET,
            audience=EVERYONE,
            required=options.required,
        )

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """Scores do not compare across collections, so their hits take turns."""
        search, text = inquiry.search, arguments["query"]
        scope, rewrite = Scope.of(inquiry.principal, search.filter, search.day), search.rewrite
        queries = [
            Query(scope, name, text, cast(Mode, search.mode), search.limit, search.rerank, context=search.context)
            for name in search.collections
        ]
        found = await asyncio.gather(*(self._finder.find(query, rewrite) for query in queries))
        matches = [match for rank in zip_longest(*(each.matches for each in found)) for match in rank if match]
        notice = next((each.notice for each in found if each.notice), None)
        return Result(list(map(_as_evidence, matches[: search.limit])), notice=notice)


def _as_evidence(match: Match) -> Evidence:
    passage = match.passage
    day = day_of(passage.metadata["as_of"]) if "as_of" in passage.metadata else None
    return Evidence(
        source=passage.document_id,
        title=passage.title,
        headings=passage.headings,
        version=passage.version,
        url=passage.url,
        as_of=datetime.fromisoformat(f"{day}T00:00Z") if day else datetime.fromtimestamp(int(passage.updated_at), UTC),
        max_age_days=passage.metadata.get(MAX_AGE),
        text=passage.text,
        page=passage.page,
        rows=passage.rows,
        start=passage.start,
        end=passage.end,
        document_key=passage.document_key,
        score=match.score,
    )
