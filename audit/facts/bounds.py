"""Holds a claim's value against a range or bound, or its bound against a value."""

import re
from collections.abc import Sequence

from audit.claims import Claim
from audit.facts.mentions import Mention
from audit.facts.outcome import Facts
from audit.facts.value import Value
from audit.report import Issue
from groundwell.text.terms import is_negated

_INSTANCE = re.compile(
    r"\b(?:can|could|may|able|allowed|if|when|works?|operates?|acceptable|meets|is within|qualifies)\b"
    r"|^an? |[可能]|如果",
    re.IGNORECASE,
)
_LOOSE = re.compile(r"over|above|under|below|(?:more|less|fewer) than|at least|超过|不到|.*(?:\+|以上)$", re.IGNORECASE)
_DEADLINE = re.compile("within|.*[^以]内$", re.IGNORECASE)
_RIVALS = 8


def settle_by_limits(value: Value, claim: Claim, rivals: Sequence[Mention], facts: Facts) -> bool:
    """Whether it is "over 100" of 131; one case that a range admits; or one that it does not, said not to hold."""
    text = claim.statement
    for rival in rivals[:_RIVALS]:
        stated, amount = rival.value, _in_the_unit_of(rival.value, value)
        if amount is None or stated.amount is None:
            continue
        if value.limit and value.limit.side != "both" and not stated.limit:
            loose, right_side = (
                _LOOSE.match(value.limit.span.of(text)),
                (stated.amount >= amount) == (value.limit.side == "lower"),
            )
            if loose and right_side and _is_round_for(stated.amount, amount, value):
                facts.spellings[value.limit.span] = stated.text
                return True
        elif stated.limit and not value.limit and (rival.rank == rivals[0].rank or rival.statement.is_row):
            inside, negated = stated.limit.admits(amount), is_negated(text)
            holds = inside != (negated != is_negated(rival.statement.text)) or (inside and not negated)
            if holds and (claim.polarity or negated or _INSTANCE.search(text)):
                beyond = f"{'less' if amount < stated.limit.low else 'more'} than {stated.text}"
                facts.spellings[value.span] = stated.limit.span.of(rival.statement.text) if inside else beyond
                return True
    return False


def check_direction(value: Value, claim: Claim, agreeing: Mention, facts: Facts) -> None:
    """A minimum for a maximum is wrong, but "under $50" may rightly speak of what "over $50" leaves out."""
    mine, theirs = value.limit, agreeing.value.limit
    if mine and not theirs:
        facts.hints["bounds_turned"] += value.rough and not mine.admits(agreeing.value.amount or 0)
    if not (mine and theirs and {mine.side, theirs.side} == {"upper", "lower"}):
        return
    found, expected = mine.span.of(claim.statement), theirs.span.of(agreeing.statement.text)
    if is_negated(claim.statement.replace(found, "")) != is_negated(agreeing.statement.text.replace(expected, "")):
        return
    if agreeing.fits_best and agreeing.fit and not (_LOOSE.match(found) or _LOOSE.match(expected)):
        facts.mismatch(value.kind, found, expected, agreeing.statement)
    else:
        facts.hints["bounds_turned"] += 1


def out_of_range(value: Value, rival: Mention) -> Issue | None:
    """A deadline, and a bound set against a bound, each name one value, which the claim simply has wrong."""
    limit, amount = rival.value.limit, _in_the_unit_of(rival.value, value)
    if limit is None or amount is None or limit.admits(amount):
        return None
    allowed = limit.span.of(rival.statement.text)
    if _DEADLINE.match(allowed) or (value.limit and limit.side != "both"):
        return None
    message = f"{value.text} is outside what the evidence allows: {allowed}."
    return Issue(code="numericOutOfRange", fact_kind=value.kind, found=value.text, expected=allowed, message=message)


def _is_round_for(stated: float, amount: float, value: Value) -> bool:
    """Whether the two differ by less than the claim's last digit that is no zero."""
    digits = f"{abs(value.figure or 0):.0f}"
    place = max(value.step / value.size, 10.0 ** (len(digits) - len(digits.rstrip("0"))))
    return abs(stated - amount) < min(abs(place * amount / (value.figure or 1)), abs(amount) / 2)


def _in_the_unit_of(stated: Value, value: Value) -> float | None:
    """A bare figure takes the stated unit."""
    if value.dimension == stated.dimension:
        return value.amount
    bare = not (value.dimension and stated.dimension)
    return value.figure * stated.size if bare and value.figure is not None else None
