"""What the operator can set about serving."""

from typing import Literal

from pydantic import BaseModel, Field


class HttpServerOptions(BaseModel, frozen=True, extra="forbid"):
    """`concurrency` requests are served at once, and `queue` more wait for up to `queue_seconds`."""

    concurrency: int = Field(64, ge=1)
    queue: int = Field(256, ge=0)
    queue_seconds: float = Field(30, gt=0)
    drain_seconds: float = Field(0, ge=0)
    shutdown_seconds: int = Field(30, ge=1)
    logs: Literal["json", "text"] | None = None
    access_log: bool = False
