"""The result of an audit. Callers branch on `code`, `severity` and `fact_kind`, never on `message`."""

from typing import Literal

from pydantic import BaseModel, Field

IssueCode = Literal[
    "emptyAnswer",
    "missingFactReference",
    "missingGroundingFact",
    "exactValueMismatch",
    "numericOutOfRange",
    "incompleteEvidence",
    "structurallyIncomplete",
    "claimGroundingFailed",
    "invalidCitation",
    "conflictingEvidence",
    "staleEvidence",
    "auditUnavailable",
]
FactKind = Literal[
    "number", "money", "percentage", "quantity", "duration", "date", "time", "version", "identifier", "boolean", "field"
]
Verdict = Literal["grounded", "unsupported", "contradicted", "not_checkable"]
Layer = Literal["facts", "verifier", "judge"]


class Citation(BaseModel, frozen=True):
    """`start` and `end` place the quote in the evidence's text."""

    evidence_id: int
    quote: str
    start: int
    end: int


class CheckedClaim(BaseModel, frozen=True):
    """`start` and `end` place the claim in the answer. `decided_by` names the layer that had the last word."""

    text: str
    start: int
    end: int
    verdict: Verdict
    support: float
    citations: list[Citation] = []
    decided_by: Layer = "facts"


class Issue(BaseModel, frozen=True):
    """`claim` indexes the report's claims; it is null for a fault of the whole answer."""

    code: IssueCode
    severity: Literal["error", "warning"] = "error"
    fact_kind: FactKind | None = None
    claim: int | None = None
    found: str | None = None
    expected: str | None = None
    message: str


class AuditReport(BaseModel, frozen=True, serialize_by_alias=True):
    schema_: Literal["groundwell.audit.v1"] = Field("groundwell.audit.v1", alias="schema")
    passed: bool
    support: float
    claims: list[CheckedClaim]
    issues: list[Issue]

    @classmethod
    def of(cls, claims: list[CheckedClaim], issues: list[Issue], support: float = 0.0) -> "AuditReport":
        passed = all(issue.severity != "error" for issue in issues)
        return cls(passed=passed, support=round(support, 3), claims=claims, issues=issues)
