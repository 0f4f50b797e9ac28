"""Groundwell, called in process as its peers are. Its home is the one that the settings name."""

import asyncio
from pathlib import Path

from app.requests import SearchRequest
from app.service import Service
from app.settings import load_settings
from evals.peers import Search
from groundwell import Principal


def searchers(encoder: str, folder: Path, limit: int) -> dict[str, Search]:
    service, loop = Service(load_settings()), asyncio.new_event_loop()

    def search(query: str) -> list[str]:
        request = SearchRequest(query=query, limit=limit, rewrite=False)
        return [hit.chunk_id for hit in loop.run_until_complete(service.search(request, Principal())).hits]

    return {"hybridEmbedding": search}
