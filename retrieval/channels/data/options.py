"""How a SQL query or an HTTP request is declared."""

import re
from string import Formatter
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator
from sqlalchemy import text

from groundwell import Principal, takes
from groundwell.tools import Arguments, Trust
from retrieval.channels.options import Name, Pattern, ToolOptions

Scalar = str | int | float | bool
_READS = re.compile(r"(?:\s|--.*\n|/\*[\s\S]*?\*/|\()*(?:select|with)\b", re.IGNORECASE)
_LONGEST_ARGUMENT = 1000


class Parameter(BaseModel, frozen=True, extra="forbid"):
    """One with a `value`, or that is the `caller`'s user or tenant, is bound: nobody sees it or can give it."""

    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: str | None = None
    enum: list[Scalar] | None = None
    pattern: Pattern | None = None
    case: Literal["upper", "lower"] | None = None
    minimum: float | None = None
    maximum: float | None = None
    default: Scalar | None = None
    value: Scalar | None = None
    caller: Literal["user", "tenant"] | None = None

    @property
    def is_bound(self) -> bool:
        return self.caller is not None or self.value is not None

    @property
    def json_schema(self) -> dict[str, Any]:
        """A pattern has to match all of the argument."""
        schema = self.model_dump(exclude={"value", "caller", "pattern", "case"}, exclude_none=True)
        whole = {"pattern": f"^(?:{self.pattern.pattern.removeprefix('(?i)')})$"} if self.pattern else {}
        return schema | whole | ({"maxLength": _LONGEST_ARGUMENT} if self.type == "string" else {})


class Parameterised(ToolOptions, frozen=True):
    description: str = Field(min_length=1)
    parameters: dict[Name, Parameter] = Field({})

    @property
    def declared(self) -> dict[str, Any]:
        free = {name: each.json_schema for name, each in self.parameters.items() if not each.is_bound}
        return super().declared | {"description": self.description, "parameters": takes(**free)}

    def can_bind(self, principal: Principal) -> bool:
        return all(getattr(principal, each.caller) for each in self.parameters.values() if each.caller)

    def bound(self, arguments: Arguments, principal: Principal) -> dict[str, Any]:
        """The value of every parameter."""
        return {
            name: getattr(principal, each.caller)
            if each.caller
            else (each.value if each.is_bound else arguments.get(name, each.default))
            for name, each in self.parameters.items()
        }

    def _has_all(self, names: set[str]) -> None:
        if unknown := names - self.parameters.keys():
            raise ValueError(f"declare {', '.join(sorted(unknown))} under parameters")


def placeholders(template: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def _template(written: str) -> str:
    if any(re.fullmatch(r"[^.{}]+", name) is None for name in placeholders(written)):
        raise ValueError("name a field as {name}, or a nested one as {outer[inner]}")
    return written


class HttpOptions(Parameterised, frozen=True):
    """Parameters that the URL does not name go in the query of a GET, and otherwise in a JSON body."""

    url: SecretStr
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    headers: dict[str, SecretStr] = Field({})
    select: str | None = None
    fields: dict[str, Annotated[str, AfterValidator(_template)]] = Field({})
    trust: Trust = "hostTrusted"

    def _check_url(self) -> None:
        url = urlsplit(self.url.get_secret_value())
        if url.scheme not in ("http", "https") or not url.netloc or "{" in url.netloc:
            raise ValueError("url must begin with http:// or https://, and name its host outright")
        self._has_all(placeholders(self.url.get_secret_value()))


class SourceOptions(HttpOptions, frozen=True):
    """With `sql`, the URL is a database's. A question that matches `pattern` calls it, with the named groups."""

    sql: str | None = None
    pattern: Pattern | None = None
    max_rows: int = Field(50, ge=1, le=10_000)
    required: bool = False

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.sql is None:
            self._check_url()
            if self.method not in ("GET", "POST"):
                raise ValueError("a source only reads; declare this under actions")
        else:
            used = set(text(self.sql).compile().params)
            if not _READS.match(self.sql) or ";" in re.sub(r"'[^']*'|--.*|;\s*\Z", "", self.sql):
                raise ValueError("sql must be one SELECT")
            self._has_all(used)
            # A caller's parameter that the query forgets would show everyone's rows.
            if unused := self.parameters.keys() - used:
                raise ValueError(f"sql does not use :{', :'.join(sorted(unused))}")
        if self.pattern:
            self._has_all(groups := set(self.pattern.groupindex))
            free = {name for name, each in self.parameters.items() if not each.is_bound}
            if groups - free or any(self.parameters[name].default is None for name in free - groups):
                raise ValueError(
                    "pattern needs a named group for each parameter without a default, and for no bound one"
                )
        return self
