"""The result of an audit. Callers branch on `code`, `severity` and `fact_kind`, never on `message`."""

from typing import Literal

from pydantic import BaseModel, Field

IssueCode = Literal[
    "emptyAnswer",
    "missingFactReference",
    "exactValueMismatch",
    "structurallyIncomplete",
    "claimGroundingFailed",
    "invalidCitation",
    "auditUnavailable",
]
FactKind = Literal["number", "money", "percentage", "quantity", "duration", "date", "time", "identifier"]
Verdict = Literal["grounded", "unsupported", "contradicted", "not_checkable"]


class Citation(BaseModel, frozen=True):
    """`start` and `end` place the quote in the evidence's text."""

    evidence_id: int
    quote: str
    start: int
    end: int


class CheckedClaim(BaseModel, frozen=True):
    """`start` and `end` place the claim in the answer."""

    text: str
    start: int
    end: int
    verdict: Verdict
    support: float
    citations: list[Citation] = []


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
    def of(cls, claims: list[CheckedClaim], issues: list[Issue]) -> "AuditReport":
        """An answer is as well supported as its weakest claim."""
        passed = all(issue.severity != "error" for issue in issues)
        support = min((claim.support for claim in claims if claim.verdict != "not_checkable"), default=passed)
        return cls(passed=passed, support=support, claims=claims, issues=issues)
