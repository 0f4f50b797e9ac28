"""A turn over HTTP: as server-sent events, and only for as long as its client waits."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import StreamingResponse

from app.http.problems import as_problem
from app.replies import Answer
from app.turn.events import BegunEvent, Event, Listener
from groundwell import GroundwellError
from groundwell.errors import StoppedError

T = TypeVar("T")
_KEEP_ALIVE_SECONDS = 15


async def while_connected(request: Request, asking: Coroutine[None, None, T]) -> T:
    """The body has been read, so all that can still come is the client's leaving."""
    turn, leaving = asyncio.create_task(asking), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([turn, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not turn.done():
            raise StoppedError("The client has gone.")
        return turn.result()
    finally:
        turn.cancel()
        leaving.cancel()


async def stream_turn(request: Request, ask: Callable[[Listener], Coroutine[None, None, Answer]]) -> StreamingResponse:
    """The headers go out once the turn has its plan. A fault before that, such as an unknown skill, gets its status."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    turn = asyncio.create_task(ask(events.put_nowait))
    turn.add_done_callback(lambda _: events.put_nowait(None))
    try:
        if (first := await while_connected(request, events.get())) is None:
            await turn
    except BaseException:
        turn.cancel()
        raise

    async def frames(event: Event | None) -> AsyncIterator[str]:
        try:
            while event:
                if not isinstance(event, BegunEvent):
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
