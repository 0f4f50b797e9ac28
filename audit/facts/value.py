"""An exact value, compared by what it means rather than how it is spelt."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from audit.facts.units import converted, may_mean
from audit.report import FactKind
from groundwell.text.segments import Span

PERIOD = "period"
"""The dimension of "per year" and "monthly"."""

Day = tuple[float | None, ...]
"""Year, month and day, with gaps."""


@dataclass(frozen=True, slots=True)
class Limit:
    """What "up to 5" or "3 to 5" admits, in the base unit. `span` takes in those words."""

    low: float
    high: float
    span: Span

    @property
    def side(self) -> Literal["upper", "lower", "both"]:
        return "upper" if self.low == -math.inf else "lower" if self.high == math.inf else "both"

    def admits(self, amount: float) -> bool:
        return self.low <= amount <= self.high


@dataclass(frozen=True, slots=True)
class Value:
    """`meaning` is an amount in the base unit, a day, or a folded code. 03/04/2026 has an `other_meaning`.

    `figure` is the bare number as written, and `step` what its last digit is worth. A `rough` value says that it
    is rounded. A `weak` value may be no value at all: "one of", "first", "一般".
    """

    kind: FactKind
    span: Span
    meaning: float | str | Day
    dimension: str = ""
    text: str = ""
    figure: float | None = None
    step: float = 0.0
    rough: bool = False
    weak: bool = False
    limit: Limit | None = None
    other_meaning: Day | None = None

    @property
    def amount(self) -> float | None:
        return self.meaning if isinstance(self.meaning, float) else None

    @property
    def size(self) -> float:
        """Of its unit."""
        return self.amount / self.figure if self.amount and self.figure else 1.0

    def agrees_with(self, stated: "Value") -> bool:
        """Whether saying this value is true to `stated`. It may be less precise, but never more."""
        mine, theirs = self.meaning, stated.meaning
        if isinstance(mine, tuple) and isinstance(theirs, tuple):
            return any(
                all(part is None or part == other for part, other in zip(one, another, strict=True))
                for one in filter(None, (mine, self.other_meaning))
                for another in filter(None, (theirs, stated.other_meaning))
            )
        same = None if stated.amount is None else converted(stated.amount, stated.dimension, self.dimension)
        if isinstance(mine, float) and same is not None:
            # Miles to kilometres never comes out even, as metres to kilometres does.
            decimal = self.dimension == stated.dimension and round(math.log10(self.size / stated.size), 9).is_integer()
            inexact = self.kind == "quantity" and not decimal
            if stated.rough and stated.figure is None:  # "A third" is 33%.
                return stated.rounds(mine, 0.03)
            return self.rounds(same, 0.15) if self.rough or inexact else math.isclose(mine, same, rel_tol=1e-12)
        if self.figure is not None and self.figure == stated.figure:
            bare = not (self.dimension and stated.dimension)
            return bare or may_mean(self.text, stated.dimension) or may_mean(stated.text, self.dimension)
        return mine == stated.text or theirs == self.text or (isinstance(mine, str) and mine == theirs)

    def rounds(self, amount: float, most: float) -> bool:
        """Whether this is the amount, to as many digits as are written, and off by at `most` that share of it."""
        relative = math.inf if self.dimension in ("celsius", "fahrenheit") else most * abs(amount)
        slack = min(self.step * 0.5001, relative)
        return self.amount is not None and math.isclose(self.amount, amount, rel_tol=1e-9, abs_tol=slack)

    def is_rival_of(self, other: "Value") -> bool:
        """Whether one could be written in the other's place."""
        if self.kind == other.kind == "identifier":
            return _shape(self.text) == _shape(other.text)
        if self.kind == other.kind == "quantity":
            return self.figure == other.figure or converted(1.0, self.dimension, other.dimension) is not None
        return self.kind == other.kind and (self.dimension == PERIOD) == (other.dimension == PERIOD)


def _shape(code: str) -> str:
    return "address" if re.search("@|://", code) else re.sub(r"\d+", "0", re.sub("[a-z]+", "a", code.lower()))[:2]
