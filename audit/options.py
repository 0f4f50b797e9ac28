"""What the operator can set about auditing."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, FilePath

Strictness = Annotated[float, Field(ge=0.05, le=0.95)]
"""The support that an answer needs in order to pass."""


class AuditOptions(BaseModel, frozen=True, extra="forbid"):
    """Without an LLM every `mode` is `local`."""

    mode: Literal["local", "llm", "cascade"] = "cascade"
    strictness: Strictness = 0.5
    calibration: FilePath | None = None
