"""What the operator can set about the web."""

from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, IPvAnyNetwork

from retrieval.channels.options import ChannelOptions, Owned, Seconds


def _domain(written: str) -> str:
    name = written.removeprefix("*.").strip(".").lower()
    if not name or set(name) & set("/:* "):
        raise ValueError("is no domain; write one such as example.com")
    return name.encode("idna").decode()


Domain = Annotated[str, AfterValidator(_domain)]


class WebOptions(ChannelOptions, Owned, frozen=True):
    """A domain stands for its subdomains too. `intranet` lists the networks that may be reached though not public."""

    enabled: bool = False
    tenant: str = "*"
    searxng_url: HttpUrl | None = None
    allow_domains: tuple[Domain, ...] = ()
    deny_domains: tuple[Domain, ...] = ()
    intranet: tuple[IPvAnyNetwork, ...] = ()
    pages: int = Field(3, ge=0, le=10)
    passages: int = Field(4, ge=1, le=20)
    page_mb: float = Field(5, gt=0)
    timeout: Seconds = 15
    required: bool = False
