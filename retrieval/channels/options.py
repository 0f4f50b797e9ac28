"""What the operator can set about every channel and tool."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from corpora.document import group_names
from groundwell import Audience
from inference.manifest import fingerprint_of

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
Groups = Annotated[tuple[str, ...], BeforeValidator(group_names)]
Seconds = Annotated[float, Field(gt=0)]


def _ignoring_case(written: Any) -> Any:
    try:
        return re.compile(written, re.IGNORECASE) if isinstance(written, str) else written
    except re.error as error:
        raise ValueError(f"is no regular expression: {error}") from error


Pattern = Annotated[re.Pattern[str], BeforeValidator(_ignoring_case)]


class ChannelOptions(BaseModel, frozen=True, extra="forbid"):
    """`plugin` names the entry point, in the group `groundwell.channels`, that replaces the channel."""

    enabled: bool = True
    plugin: str | None = None


class Owned(BaseModel, frozen=True, extra="forbid"):
    """A `tenant` of "*" is every tenant."""

    tenant: str = "default"
    readers: Groups | None = None

    @property
    def audience(self) -> Audience:
        return Audience(None if self.tenant == "*" else self.tenant, self.readers)


class ToolOptions(Owned, frozen=True):
    """The part of a declaration that every tool in the settings has."""

    private: bool = True
    timeout: Seconds = 10
    budget: int = Field(8000, ge=200)
    approvers: Groups = ()

    @property
    def declared(self) -> dict[str, Any]:
        shared = {"private": self.private, "timeout": self.timeout, "budget": self.budget}
        return shared | {"approvers": self.approvers, "audience": self.audience, "fingerprint": self._fingerprint()}

    def _fingerprint(self) -> str:
        """Keys may be changed freely, and are kept out of it."""
        own = self.model_dump(exclude={"headers", "env"})
        address = re.sub(r"//[^/]*@", "//", own["url"].get_secret_value()) if own.get("url") else ""
        return fingerprint_of(repr(own), address)
