"""A turn as server-sent events."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine

from starlette.responses import StreamingResponse

from app.http.problems import as_problem
from app.replies import Answer
from app.turn.events import Event, Listener
from groundwell import GroundwellError

_KEEP_ALIVE_SECONDS = 15


async def stream_turn(ask: Callable[[Listener], Coroutine[None, None, Answer]]) -> StreamingResponse:
    """A fault before the first event, such as an unknown collection, gets its own HTTP status."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    turn = asyncio.create_task(ask(events.put_nowait))
    turn.add_done_callback(lambda _: events.put_nowait(None))
    if (first := await events.get()) is None:
        await turn

    async def frames(event: Event | None) -> AsyncIterator[str]:
        try:
            while event:
                yield _frame(event.name, event.model_dump_json())
                following = asyncio.ensure_future(events.get())
                while not (await asyncio.wait([following], timeout=_KEEP_ALIVE_SECONDS))[0]:
                    yield ": waiting\n\n"
                event = following.result()
            yield _frame("result", turn.result().model_dump_json())
        except Exception as error:
            if not isinstance(error, GroundwellError):
                logging.getLogger("groundwell.http").exception("A streamed turn failed")
            yield _frame("error", bytes(as_problem(error).body).decode())
        finally:
            turn.cancel()  # A client that has gone stops the model.

    headers = {"cache-control": "no-cache", "x-accel-buffering": "no"}
    return StreamingResponse(frames(first), media_type="text/event-stream", headers=headers)


def _frame(name: str, data: str) -> str:
    return f"event: {name}\ndata: {data}\n\n"
