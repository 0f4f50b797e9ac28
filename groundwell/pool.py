"""The bounded pool where synchronous work runs, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from groundwell.machine import cores

T = TypeVar("T")


class Pool:
    def __init__(self) -> None:
        # More threads than cores, so that a quick search need not queue behind a long audit.
        self._executor = ThreadPoolExecutor(4 * cores(), thread_name_prefix="work")

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._executor.submit(work))

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
