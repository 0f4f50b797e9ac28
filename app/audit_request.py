"""An answer that a caller sends to be audited, with its evidence."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    model_validator,
)

from app.requests import MAX_ANSWER, MAX_QUESTION, Question, Request
from audit.case import Case
from audit.options import Strictness
from groundwell import Evidence
from groundwell.evidence import ChannelName, Rows, Standing

MAX_EVIDENCE = 2_000_000
Moment = Annotated[datetime, AfterValidator(lambda each: each if each.tzinfo else each.replace(tzinfo=UTC))]


class GivenEvidence(BaseModel, frozen=True):
    """An answer's own evidence may be sent as it came. Fields that the audit does not use are ignored."""

    text: str
    title: str | None = None
    headings: tuple[str, ...] | None = None
    source: str | None = None
    channel: ChannelName | None = None
    trust: Standing | None = None
    as_of: Moment | None = None
    max_age_days: float | None = Field(None, ge=0)
    rows: Rows | None = None
    truncated: bool | None = None


class AuditRequest(Request, frozen=True):
    answer: str = Field(max_length=MAX_ANSWER)
    evidence: list[
        Annotated[GivenEvidence, BeforeValidator(lambda each: {"text": each} if isinstance(each, str) else each)]
    ] = Field(max_length=999)
    question: str = Field("", max_length=MAX_QUESTION)
    require_citations: bool = False
    strictness: Strictness | None = None
    now: Moment | None = None

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        if (
            sum(
                len(text or "")
                for each in self.evidence
                for text in (each.text, each.title, each.source, *(each.headings or ()))
            )
            > MAX_EVIDENCE
        ):
            raise ValueError(f"evidence: is longer than {MAX_EVIDENCE:,} characters in all")
        return self

    def case(self) -> Case:
        evidence = [
            Evidence(id=number, **{name: value for name, value in item if value is not None})
            for number, item in enumerate(self.evidence, start=1)
        ]
        return Case(self.answer, evidence, self.question, self.require_citations, now=self.now or datetime.now(UTC))


class QuoteRequest(AuditRequest, frozen=True):
    answer: str = ""
    question: Question
