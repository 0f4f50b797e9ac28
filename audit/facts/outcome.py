"""What the checks of the first layer find."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from audit.facts.value import Value
from audit.report import FactKind, Issue
from audit.statements import Statement
from groundwell.text.segments import Span

Hint = Literal[
    "values_agreed", "values_derived", "values_absent", "values_contested", "values_misplaced", "bounds_turned",
    "flags_agreed", "flags_doubted", "days_agreed", "days_absent", "rankings_agreed",
]  # fmt: skip
"""What is not enough to refuse or to pass a claim, and is left for the verifier to weigh."""


def mismatch(kind: FactKind, found: str, expected: str | None = None) -> Issue:
    message = f"The evidence says {expected}, not {found}." if expected else f"The evidence does not give {found}."
    return Issue(code="exactValueMismatch", fact_kind=kind, found=found, expected=expected, message=message)


@dataclass(slots=True)
class Facts:
    """`agreed` pairs each of the claim's values with the evidence's. `statements` are those behind the issues.

    `doubts` are issues only if the verifier also refuses the claim.
    `spellings` put the evidence's words in the claim's place, since models cannot compare values.
    """

    issues: list[Issue] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    doubts: list[Issue] = field(default_factory=list)
    hints: Counter[Hint] = field(default_factory=Counter)
    agreed: list[tuple[Value, Value, Statement]] = field(default_factory=list)
    spellings: dict[Span, str] = field(default_factory=dict)

    def refuse(self, issue: Issue, statements: Sequence[Statement] = ()) -> None:
        self.issues.append(issue)
        self.statements += [each for each in statements if each not in self.statements]

    def mismatch(self, kind: FactKind, found: str, expected: str | None = None, *statements: Statement) -> None:
        self.refuse(mismatch(kind, found, expected), statements)

    def has_settled(self, span: Span) -> bool:
        return any(each.start <= span.start < each.end for each in self.spellings)

    def is_beside_the_point(self, statement: Statement) -> bool:
        """Once the claim's values are placed, a statement with only their rivals would just mislead a model."""
        if not self.agreed or self.doubts or self.hints["values_derived"]:
            return False
        pairs = [
            (value, stated) for _, value, _ in self.agreed if value.amount is not None for stated in statement.values
        ]
        placed = any(statement is each for _, _, each in self.agreed) or any(
            value.agrees_with(stated) for value, stated in pairs
        )
        return not placed and any(value.is_rival_of(stated) and not stated.weak for value, stated in pairs)

    def respelt(self, claim: str) -> str:
        limit = len(claim)
        for (start, end), spelling in sorted(self.spellings.items(), reverse=True):
            if end <= limit:
                claim, limit = claim[:start] + spelling + claim[end:], start
        return claim
