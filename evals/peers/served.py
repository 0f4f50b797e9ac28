"""A peer's search behind the server that Groundwell has: FastAPI on uvicorn, with threads for the work."""

import socket
import sys

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from evals.peers import Search
from groundwell.pool import Pool


class Asked(BaseModel):
    query: str


def serve(search: Search, passages: dict[str, str], threads: int) -> None:
    """It checks no key and no readers, and replies with ids and texts alone."""
    api, pool = FastAPI(), Pool(threads)

    @api.get("/readyz")
    async def ready() -> None:
        await pool.run(lambda: search("ready"))

    @api.post("/v1/search")
    async def hits(body: Asked) -> dict[str, str]:
        return {key: passages[key] for key in await pool.run(lambda: search(body.query))}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(api, log_level="critical")).run([listener])
