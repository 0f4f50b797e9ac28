"""What is audited, and what is found of each claim before the report is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from audit.claims import Claim
from audit.dossier import Dossier
from audit.report import Issue, Layer
from audit.statements import Statement
from groundwell import Evidence


@dataclass(frozen=True, slots=True)
class Case:
    """With `must_cite`, an answer has to state something and to cite.

    `cut_off`: its writer was stopped. `unfinished`: it is still being written, so only its claims are judged.
    """

    answer: str
    evidence: Sequence[Evidence]
    question: str = ""
    must_cite: bool = False
    cut_off: bool = False
    unfinished: bool = False
    now: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True, slots=True)
class Finding:
    """`evidence` is what the claim was held against, and `statements` those of it that bear on the claim.

    `issues` stand whatever `support` is. `doubts` explain a refusal, should `support` be too low.
    """

    claim: Claim
    evidence: Dossier
    support: float = 1.0
    statements: Sequence[Statement] = ()
    issues: Sequence[Issue] = ()
    doubts: Sequence[Issue] = ()
    opposed: bool = False
    checkable: bool = True
    decided_by: Layer = "facts"
