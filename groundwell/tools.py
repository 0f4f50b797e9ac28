"""Tools, and the channels that are made of them. A plug-in needs nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, Protocol

from groundwell.evidence import Evidence
from groundwell.principal import Audience, Principal

Arguments = Mapping[str, Any]
Effect = Literal["readOnly", "idempotent", "mutating", "externalAction"]
Trust = Literal["localTrusted", "hostTrusted", "externalUntrusted"]
Risk = Literal["low", "high"]


def takes(**parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The schema of an object with just these fields. Those without a `default` are required."""
    required = [name for name, schema in parameters.items() if "default" not in schema]
    return {"type": "object", "properties": parameters, "required": required, "additionalProperties": False}


@dataclass(frozen=True, slots=True, kw_only=True)
class Declaration:
    """All that the broker knows of a tool.

    `private` results can be barred from a remote model. `timeout` is in seconds, and `budget` is the characters of
    a result that are kept. `approvers` are groups; with none, the asker approves. If a `required` tool fails, the
    turn abstains. `fingerprint` changes when what the tool does changes, which voids an approval.
    """

    name: str
    description: str
    parameters: dict[str, Any] = field(default_factory=takes)
    effect: Effect = "mutating"
    trust: Trust = "hostTrusted"
    parallel_safe: bool = False
    risk: Risk = "low"
    private: bool = True
    network: bool = False
    timeout: float = 10
    budget: int = 8000
    approvers: tuple[str, ...] = ()
    audience: Audience = field(default_factory=Audience)
    required: bool = False
    fingerprint: str = ""

    @property
    def repeatable(self) -> bool:
        return self.effect in ("readOnly", "idempotent")


@dataclass(frozen=True, slots=True)
class Call:
    """One that `settles` the message is all that the user wants, as with "Remember that ..."."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    settles: bool = False


@dataclass(frozen=True, slots=True)
class Result:
    """`exact`: all of the evidence is what was asked for, as a row found by its key is. `notice` is for the user.

    A tool that `asks` the user something ends the turn with that question.
    """

    evidence: list[Evidence] = field(default_factory=list)
    exact: bool = False
    notice: str | None = None
    asks: str | None = None


@dataclass(frozen=True, slots=True)
class Context:
    """A follow-up with what its conversation adds. Its hits count `weight` times as much as the question's own."""

    text: str
    weight: float


@dataclass(frozen=True, slots=True)
class Search:
    """How the caller wants documents searched. Only those in force on `day` count, if one is given."""

    collections: tuple[str, ...] = ("default",)
    filter: Mapping[str, Any] | None = None
    mode: str = "hybridEmbedding"
    rewrite: bool | None = None
    rerank: bool = False
    day: date | None = None
    limit: int = 5
    context: Context | None = None


@dataclass(frozen=True, slots=True)
class Inquiry:
    """What a tool may know of its turn.

    `question` is the user's message, and `query` what it asks, in words of theirs from this or an earlier message.
    """

    principal: Principal
    question: str
    query: str
    now: datetime
    search: Search = field(default_factory=Search)
    data: Any = None
    images: tuple[bytes, ...] = ()
    attachments: Mapping[str, str] = field(default_factory=dict)


class Tool(ABC):
    declaration: Declaration

    @abstractmethod
    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """The arguments fit the schema.

        Raise `InvalidInputError` to refuse them, `SourceUnavailableError` if trying again may help, and `ToolError`
        if not. Their messages reach the user and the model; that of any other exception only the log.
        """

    def suits(self, inquiry: Inquiry) -> bool:
        """Whether it can be of any use in this turn. If not, it is neither shown nor run."""
        return True

    async def check(self) -> str | None:
        """For `groundwell doctor`: raises, or says what works. None if nothing can be tried without an effect."""
        return None


class Channel(Protocol):
    """One kind of evidence."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    def calls_for(self, inquiry: Inquiry) -> Sequence[Call]:
        """Those that need no model to choose their arguments. They run first, beside the other channels'."""
        ...
