"""What callers send, whichever front they come through."""

import contextlib
import json
from base64 import b64decode
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    RootModel,
    StrictBool,
    ValidationError,
    model_validator,
)

from app.replies import Status
from audit.report import IssueCode
from corpora.scope import Filter, Scope
from groundwell import Inquiry, Principal
from groundwell.errors import InvalidInputError, explain
from groundwell.text.unicode import encodable
from groundwell.tools import Search
from inference.images import image_kind
from retrieval.channels.data.channel import MAX_DATA
from retrieval.channels.memory.wishes import wish_in
from retrieval.modes import DEFAULT_MODE, Mode
from retrieval.search import Query

MAX_QUESTION = 10_000
MAX_ANSWER = 20_000
MAX_IMAGES = 4
MAX_HISTORY = 2000
_MAX_DEPTH = 32


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty; write what you want to know")
    return text.strip()


def _encodable(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError(f"the request is nested more than {_MAX_DEPTH} deep")
    if isinstance(value, dict):
        return {_encodable(name): _encodable(each, depth + 1) for name, each in value.items()}
    if isinstance(value, list):
        return [_encodable(each, depth + 1) for each in value]
    return encodable(value) if isinstance(value, str) else value


Question = Annotated[str, Field(max_length=MAX_QUESTION), AfterValidator(_not_blank)]


class Request(BaseModel, frozen=True, extra="forbid"):
    """An unknown field is refused, since a misspelt `filter` would otherwise widen the search."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return _encodable({name: value for name, value in fields.items() if value is not None})
        return fields

    @classmethod
    def of(cls, /, **fields: Any) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InvalidInputError(f"{explain(error.errors())}.") from error


class _Searching(Request, frozen=True):
    """`rewrite` counts only where an LLM is set, and by default follows the settings.

    `in_force` keeps the documents that are in force today, or on the day given. False keeps all.
    """

    collection: str = "default"
    mode: Mode = DEFAULT_MODE
    filter: Filter | None = None
    rewrite: bool | None = None
    rerank: bool = False
    in_force: bool | date = True

    def _day(self, now: datetime) -> date | None:
        return now.date() if self.in_force is True else self.in_force or None


class SearchRequest(_Searching, frozen=True):
    query: Question
    limit: int = Field(10, ge=1, le=1000)
    diversify: bool = True
    explain: bool = False

    def search_for(self, principal: Principal) -> Query:
        scope = Scope.of(principal, self.filter, self._day(datetime.now(UTC)))
        return Query(
            scope, self.collection, self.query, self.mode, self.limit, self.rerank, self.diversify, self.explain
        )


def _small(data: Any) -> Any:
    if len(json.dumps(data, ensure_ascii=False, allow_nan=False)) > MAX_DATA:
        raise ValueError(f"the object is longer than {MAX_DATA:,} characters as JSON")
    return data


def _image(written: str) -> bytes:
    """Nothing is fetched: an image comes as base64, bare or in a data: URL."""
    with contextlib.suppress(ValueError):
        if image_kind(image := b64decode(written.rpartition(";base64,")[2])):
            return image
    raise ValueError("is no PNG, JPEG or WebP image in base64")


class Said(BaseModel, frozen=True):
    """A chat client's other fields are ignored."""

    role: Literal["user", "assistant"]
    content: str = Field(max_length=MAX_ANSWER)


SessionId = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f/]+$")]


class AskRequest(_Searching, frozen=True):
    """`data` are facts that go with the question. `arguments` has, for each tool to be called, what to call it with."""

    question: Question
    session_id: SessionId | None = None
    snapshot_id: SessionId | None = None
    history: list[Said] = Field([], max_length=MAX_HISTORY)
    skill: str | None = None
    data: Annotated[Any, AfterValidator(_small)] = None
    arguments: Annotated[dict[str, dict[str, Any]], AfterValidator(_small)] = {}
    images: list[Annotated[str, AfterValidator(lambda each: _image(each) and each)]] = Field([], max_length=MAX_IMAGES)
    locale: str | None = Field(None, max_length=35)
    stream: bool = False

    @model_validator(mode="after")
    def _has_one_past(self) -> Self:
        if self.session_id and self.history:
            raise ValueError("send session_id or history, not both")
        if self.snapshot_id and not self.session_id:
            raise ValueError("snapshot_id needs its session_id")
        return self

    def inquiry(self, principal: Principal, now: datetime, passages: int) -> Inquiry:
        search = Search((self.collection,), self.filter, self.mode, self.rewrite, self.rerank, self._day(now), passages)
        query = wish.rest if (wish := wish_in(self.question)) and wish.rest else self.question
        return Inquiry(principal, self.question, query, now, search, self.data, tuple(map(_image, self.images)))


class Decision(Request, frozen=True):
    approve: StrictBool


class NewMemory(Request, frozen=True):
    text: str


class ReportRequest(Request, frozen=True):
    """`limit` bounds the lists, and the rates count every turn that the rest picks.

    `document` is the id of one whose text a turn holds, and `code` one that any of its drafts got.
    """

    user: str | None = None
    document: str | None = None
    code: IssueCode | None = None
    since: date | None = None
    until: date | None = None
    limit: int = Field(200, ge=0, le=100_000)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is later than until")
        return self


class TurnQuery(ReportRequest, frozen=True):
    limit: int = Field(50, ge=1, le=1000)
    before: int | None = Field(None, ge=1, lt=2**63)
    session_id: str | None = None
    status: Status | Literal["failed", "stopped"] | None = None
    rating: Literal["up", "down"] | None = None


class Feedback(Request, frozen=True):
    rating: Literal["up", "down"]
    comment: str = Field("", max_length=2000)


class Promotion(Request, frozen=True):
    """`expect` is what the turn should have answered; empty for nothing. `include` names restricted sources."""

    tags: list[str] = Field([], max_length=50)
    expect: str | None = Field(None, max_length=MAX_ANSWER)
    include: list[str] = Field([], max_length=1000)


class ToolRun(Request, frozen=True):
    """Some tools read the `question`. One that needs approval runs only with `approve`."""

    arguments: Annotated[dict[str, Any], AfterValidator(_small)] = {}
    question: Question | None = None
    collection: str = "default"
    approve: StrictBool = False


class StatePatch(RootModel[Annotated[dict[str, Any], BeforeValidator(_encodable), AfterValidator(_small)]]):
    pass


class Artifact(Request, frozen=True):
    content: str


class NewCollection(Request, frozen=True):
    name: str
