"""The bounded pool where synchronous work runs, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

from groundwell.machine import cores

T = TypeVar("T")
_abandoned: ContextVar[Future[None] | None] = ContextVar("abandoned", default=None)


class Pool:
    def __init__(self, threads: int | None = None, name: str = "work") -> None:
        # More threads than cores, so that a quick search need not queue behind a long audit.
        self._executor = ThreadPoolExecutor(threads or 4 * cores(), thread_name_prefix=name)

    async def run(self, work: Callable[[], T]) -> T:
        """If this is cancelled, work that is under way stops at its next `stop_if_abandoned`."""
        context, abandoned = copy_context(), Future[None]()
        context.run(_abandoned.set, abandoned)
        try:
            return await asyncio.wrap_future(self._executor.submit(context.run, work))
        except asyncio.CancelledError:
            abandoned.set_result(None)
            raise

    def close(self, *, wait: bool = True) -> None:
        self._executor.shutdown(wait, cancel_futures=True)


def stop_if_abandoned() -> None:
    if (abandoned := _abandoned.get()) and abandoned.done():
        raise CancelledError


def when_abandoned(interrupt: Callable[[], object]) -> None:
    """For work that waits inside a library. `interrupt` is called from another thread."""
    if abandoned := _abandoned.get():
        abandoned.add_done_callback(lambda _: interrupt())
