"""What the operator can set about the cluster tier."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

_Urls = Annotated[
    list[SecretStr], NoDecode, BeforeValidator(lambda urls: urls.split(",") if isinstance(urls, str) else urls)
]
_ENCODED = r"(?:[^@/?#%\s]|%[0-9a-fA-F]{2})*"
_HOST = r"(?:[\w.%-]*|\[[\da-fA-F:]+\])(?::\d{1,5})?"
_URL = re.compile(rf"\w+://(?:{_ENCODED}@)?{_HOST}(?:,{_HOST})*(?:[/?][^@#\s]*)?")


def _checked(url: str) -> str:
    """The clients would take part of such a password for the host, and name it in an error."""
    if not _URL.fullmatch(url):
        raise ValueError("has a URL that cannot be read; percent-encode any @ / ? # % or space in its password")
    return url


class ClusterOptions(BaseModel, frozen=True, extra="forbid"):
    """`shards` and `replicas` are given to each collection's index when that is made."""

    postgresql: SecretStr
    opensearch: _Urls = Field(min_length=1)
    opensearch_ca: FilePath | None = None
    index_prefix: str = Field("groundwell", pattern=r"^[a-z][a-z0-9_-]{0,63}$")
    shards: int = Field(1, ge=1, le=1024)
    replicas: int = Field(1, ge=0)
    upkeep_seconds: float = Field(10, ge=1)

    @field_validator("postgresql")
    @classmethod
    def _for_libpq(cls, url: SecretStr) -> SecretStr:
        scheme, _, rest = url.get_secret_value().partition("://")
        if not scheme.startswith("postgres"):
            raise ValueError("must be a URL, such as postgresql://user:password@host/groundwell")
        return SecretStr(_checked(f"postgresql://{rest}"))

    @model_validator(mode="after")
    def _has_urls(self) -> Self:
        if not all(each.startswith(("http://", "https://")) for each in self.nodes):
            raise ValueError("opensearch must be URLs with commas between them, such as http://host:9200")
        for each in self.nodes:
            _checked(each)
        return self

    @property
    def nodes(self) -> list[str]:
        return [each.get_secret_value().strip() for each in self.opensearch]
