"""What callers get back. `--json` and HTTP print the same."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from app.tools.policy import Verdict
from app.tools.running import State
from audit.report import AuditReport
from corpora.document import Metadata
from corpora.passages import Passage
from groundwell.evidence import ChannelName, Evidence, Rows
from groundwell.tools import Effect, Risk, Trust
from groundwell.tracing import Actor
from retrieval.explanation import Signal
from retrieval.search import Match

TurnOutcome = Literal["committed", "interrupted", "stopped", "failed", "suspended"]
Status = Literal["grounded", "abstained", "rejected", "acknowledged", "needs_clarification", "needs_approval"]


class Hit(BaseModel, frozen=True):
    """`also_in` names the documents whose near-duplicates of this text were left out."""

    document_id: str
    chunk_id: str
    title: str
    headings: tuple[str, ...]
    text: str
    score: float
    page: int | None
    rows: Rows | None
    start: int
    end: int
    url: str | None
    metadata: Metadata
    also_in: list[str]
    explanation: list[Signal] | None

    @classmethod
    def of(cls, match: Match) -> "Hit":
        passage = match.passage
        shared = {name: getattr(passage, name) for name in _OF_THE_PASSAGE}
        return cls(
            chunk_id=str(passage.key), score=match.score, also_in=match.also_in, explanation=match.signals, **shared
        )


_OF_THE_PASSAGE = Hit.model_fields.keys() & Passage.__dataclass_fields__.keys()


class SearchResult(BaseModel, frozen=True, serialize_by_alias=True):
    """`notice` says why hits may be missing, as while indexing is under way."""

    schema_: Literal["groundwell.search.v1"] = Field("groundwell.search.v1", alias="schema")
    hits: list[Hit]
    notice: str | None = None


class Approval(BaseModel, frozen=True):
    """A call that waits for a person: a member of one of the `approvers`, or if there are none, the asker."""

    id: str
    tool: str
    description: str
    arguments: dict[str, Any]
    reason: str
    approvers: tuple[str, ...]
    expires_at: datetime


class Failure(BaseModel, frozen=True):
    """`actor` is whose step it was."""

    code: str
    message: str
    actor: Actor
    step: str


class ToolUse(BaseModel, frozen=True):
    tool: str
    channel: ChannelName | None
    arguments: dict[str, Any]
    state: State
    error: str | None


class ToolInfo(BaseModel, frozen=True):
    """A tool's declaration, and what the broker makes of it."""

    name: str
    description: str
    channel: ChannelName | None
    parameters: dict[str, Any]
    effect: Effect
    trust: Trust
    parallel_safe: bool
    risk: Risk
    private: bool
    network: bool
    timeout: float
    budget: int
    approvers: tuple[str, ...]
    verdict: Verdict


class ToolList(BaseModel, frozen=True):
    """`skills` has each one's description, and `down` the reason for each MCP server that is missing."""

    tools: list[ToolInfo]
    skills: dict[str, str]
    down: dict[str, str]


class Answer(BaseModel, frozen=True, serialize_by_alias=True):
    """`message` comes from our own templates, never from the model."""

    schema_: Literal["groundwell.answer.v1"] = Field("groundwell.answer.v1", alias="schema")
    turn_id: str
    trace_id: str
    session_id: str | None = None
    snapshot_id: str | None = None
    outcome: TurnOutcome = "committed"
    error: Failure | None = None
    status: Status
    answer: str | None = None
    message: str | None = None
    approval: Approval | None = None
    evidence: list[Evidence] = []
    audit: AuditReport | None = None
    attempts: int = 0
    skill: str | None = None
    tools: list[ToolUse] = []
    notice: str | None = None

    @property
    def cited(self) -> list[Evidence]:
        quoted = {each.evidence_id for claim in (self.audit.claims if self.audit else ()) for each in claim.citations}
        return [item for item in self.evidence if item.id in quoted]

    @model_validator(mode="after")
    def _fails_closed(self) -> Self:
        audited = self.status == "grounded" and self.audit is not None and self.audit.passed
        if (self.answer is not None) != audited:
            raise ValueError("an answer is delivered exactly when it has passed its audit")
        return self
