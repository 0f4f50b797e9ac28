"""A bounded queue in front of the work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.http.options import HttpServerOptions
from groundwell.errors import OverloadedError

_RETRY_AFTER = 2


class Admission:
    def __init__(self, options: HttpServerOptions) -> None:
        self._options = options
        self._places = asyncio.Semaphore(options.concurrency)
        self.waiting = self.serving = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        busy = OverloadedError("The server is busy. Try again shortly.", _RETRY_AFTER)
        if self._places.locked() and self.waiting >= self._options.queue:
            raise busy
        self.waiting += 1
        try:
            async with asyncio.timeout(self._options.queue_seconds):
                await self._places.acquire()
        except TimeoutError:
            raise busy from None
        finally:
            self.waiting -= 1
        self.serving += 1
        try:
            yield
        finally:
            self.serving -= 1
            self._places.release()
