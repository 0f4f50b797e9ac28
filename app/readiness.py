"""The service's own state, for `/readyz` and `groundwell doctor`."""

import asyncio
import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel

from groundwell.errors import ModelUnavailableError
from groundwell.pool import Pool
from groundwell.redaction import redacted_text
from groundwell.tracing import code_of
from inference.models import Models

State = Literal["model_missing", "downloading", "starting", "ready", "stopping", "error"]


class Standing(BaseModel, frozen=True):
    """`code` is that of the error."""

    state: State
    detail: str
    code: str | None = None


class Readiness:
    """Of one server, which leaves its state in the home for `doctor` to find."""

    def __init__(self, warm_up: Callable[[], None], pool: Pool, models: Models, home: Path) -> None:
        self._warm_up = warm_up
        self._pool = pool
        self._models = models
        self._file = home / "servers" / f"{os.getpid()}.json"
        self._warming: asyncio.Task[None] | None = None
        self._standing = Standing(state="starting", detail="The indexes and models are loading.")

    def start(self) -> None:
        self._note(self._standing)
        self._warming = asyncio.create_task(self._warm())

    def stop(self) -> None:
        self._note(Standing(state="stopping", detail="It is finishing the requests that it has."))

    def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        self._file.unlink(missing_ok=True)

    def now(self) -> Standing:
        """After a failure, asking is what makes it try again."""
        if self._standing.code and self._warming and self._warming.done():
            self.start()
        if self._standing.state in ("starting", "model_missing") and (
            coming := [name for name, state in self._models.states().items() if state == "downloading"]
        ):
            return Standing(state="downloading", detail=f"Downloading and preparing {coming[0]}.")
        return self._standing

    async def _warm(self) -> None:
        try:
            await self._pool.run(self._warm_up)
            found = Standing(state="ready", detail="Requests are served at full speed.")
        except Exception as error:
            state: State = "model_missing" if isinstance(error, ModelUnavailableError) else "error"
            found = Standing(state=state, detail=redacted_text(str(error)), code=code_of(error))
        if self._standing.state != "stopping":
            self._note(found)

    def _note(self, standing: Standing) -> None:
        self._standing = standing
        with contextlib.suppress(OSError):
            self._file.parent.mkdir(exist_ok=True)
            self._file.write_text(json.dumps([psutil.Process().create_time(), standing.model_dump()]))


def running_servers(home: Path) -> Iterator[tuple[int, Standing]]:
    """Those on this machine, by process id."""
    for file in home.glob("servers/*.json"):
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            started, standing = json.loads(file.read_text())
            if psutil.Process(int(file.stem)).create_time() == started:
                yield int(file.stem), Standing(**standing)
