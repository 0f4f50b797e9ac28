"""Checks that each value in a claim is in the evidence, and is there said of the same thing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from audit.claims import Claim
from audit.numerals import SCALES
from audit.statements import Statement, Statements, clause_around, first_clause
from audit.values import PERIOD, Value, values_in
from groundwell.text.outline import refers_back
from groundwell.text.terms import content_terms, fold

_VARIANT = re.compile(r"\b[A-Z][A-Za-z]*-?\d+ ([A-Z][a-z]+)\b(?!:)")
"""The "Pro" of "X200 Pro"."""
_NAMING = ("identifier", "date")
_CLAUSE, _SENTENCE, _NEARBY = 3, 2, 1


@dataclass(frozen=True, slots=True)
class Mismatch:
    """`expected` is what the evidence has in the place of `found`, if it has anything there."""

    found: Value
    expected: Value | None = None
    statement: Statement | None = None


@dataclass(frozen=True, slots=True)
class ValueCheck:
    """`respelt` is the claim with each value as the evidence writes it, since models cannot compare values."""

    mismatches: list[Mismatch]
    respelt: str


@dataclass(frozen=True, slots=True)
class _Mention:
    """A value in the evidence, and how near to it each of the claim's terms stands, the claim's subject first."""

    value: Value
    statement: Statement
    nearness: tuple[int, ...]

    def outranks(self, other: "_Mention") -> bool:
        """Nearer in some term and further in none; or as near overall, and alone in having the subject."""
        mine, theirs = self.nearness, other.nearness
        if mine == theirs:
            return False
        owns_subject = mine[0] == _CLAUSE and theirs[0] <= _NEARBY and sum(mine) >= sum(theirs)
        return owns_subject or all(near >= far for near, far in zip(mine, theirs, strict=True))


def check_values(claim: Claim, evidence: Statements, question: str) -> ValueCheck:
    claimed = [value for value in values_in(claim.statement) if not value.weak]
    mismatches, respelt = [], claim.statement
    for value in reversed(claimed):
        if claim.short and not claim.polarity and value.text not in claim.short and value.kind not in _NAMING:
            continue  # The figure is the asker's.
        agreeing, rivals = [], []
        for mention in _mentions(claim, value, evidence):
            if _agrees(value, mention.value, mention.statement):
                agreeing.append(mention)
            elif any(mention.nearness[:-1]) and not mention.value.weak:
                rivals.append(mention)
        if agreeing:
            rivals = _better_placed(rivals, agreeing, claim, value)
            if not rivals:
                stated = _nearest(agreeing).value
                if stated.dimension or not value.dimension:
                    respelt = respelt[: value.span.start] + stated.text + respelt[value.span.end :]
                continue
        elif _is_in_a_heading(value, evidence) or _is_echoed(value, claimed, rivals, question):
            continue
        best = _nearest(rivals) if rivals else None
        if value.dimension == PERIOD and not (best and _CLAUSE in best.nearness):
            continue  # There are too many ways to say it for its absence to prove anything.
        mismatches.append(Mismatch(value, best.value, best.statement) if best else Mismatch(value))
    return ValueCheck(mismatches[::-1], respelt)


def _nearest(mentions: list[_Mention]) -> _Mention:
    return max(mentions, key=lambda mention: (sum(mention.nearness), mention.nearness))


def _better_placed(rivals: list[_Mention], agreeing: list[_Mention], claim: Claim, value: Value) -> list[_Mention]:
    """A value that the claim names in the same breath, as in "from 200 to 230", is no rival."""
    if value.kind == "identifier":
        return []
    beside = values_in(clause_around(claim.statement, value.span))
    better = (rival for rival in rivals if all(rival.outranks(each) for each in agreeing))
    return [rival for rival in better if not any(other.agrees_with(rival.value) for other in beside)]


def _mentions(claim: Claim, value: Value, evidence: Statements) -> Iterator[_Mention]:
    """The values of the evidence that agree with this one, or could stand in its place."""
    subject = first_clause(claim.contexts[0]) if claim.contexts and refers_back(claim.statement) else ""
    own = list(dict.fromkeys(content_terms(f"{subject} {clause_around(claim.statement, value.span)}")))
    wider = sorted(set(content_terms(first_clause(claim.statement))) - set(own) - set(content_terms(value.text)))
    said = fold(" ".join([claim.statement, *claim.contexts]))
    for statement in evidence.all:
        for stated in statement.values:
            if value.is_rival_of(stated) or _agrees(value, stated, statement) or _is_bare(value, stated, statement):
                clause = statement.clauses[stated.span]
                nearness = [_CLAUSE if term in clause else _nearness(term, statement) for term in own]
                nearness += [_nearness(term, statement) for term in wider]
                same_model = all(variant.casefold() in said for variant in _VARIANT.findall(statement.text))
                yield _Mention(stated, statement, (*nearness, same_model))


def _nearness(term: str, statement: Statement) -> int:
    return _SENTENCE if term in statement.terms else _NEARBY * (term in statement.surroundings)


def _is_bare(value: Value, stated: Value, statement: Statement) -> bool:
    """A figure without a unit, in the claim or in a table, may stand for any amount."""
    amounts = isinstance(value.meaning, float) and isinstance(stated.meaning, float)
    return amounts and (value.kind == "number" or (stated.kind == "number" and statement.is_row))


def _agrees(value: Value, stated: Value, statement: Statement) -> bool:
    """Evidence may give a scale ("in millions") or a year once, for all its figures or dates."""
    if value.agrees_with(stated):
        return True
    text = statement.evidence.text
    if statement.is_row and (figure := stated.figure) and value.figure and value.kind != "date":
        scaled = (replace(stated, meaning=figure * size, figure=figure * size) for size in _scales_in(text))
        return any(map(value.agrees_with, scaled))
    if isinstance(value.meaning, tuple) and isinstance(stated.meaning, tuple) and stated.meaning[0] is None:
        year = value.meaning[0]
        dated = replace(stated, meaning=(year, *stated.meaning[1:]))
        return bool(year) and value.agrees_with(dated) and f"{year:.0f}" in f"{statement.place} {text}"
    return False


@lru_cache(maxsize=16)
def _scales_in(text: str) -> list[float]:
    lowered = text.lower()
    return [size for name, size in SCALES.items() if (len(name) > 2 or not name.isascii()) and name in lowered]


def _is_in_a_heading(value: Value, evidence: Statements) -> bool:
    places = {statement.place for statement in evidence.all}
    return any(value.agrees_with(stated) for place in places for stated in values_in(place))


def _is_echoed(value: Value, claimed: list[Value], rivals: list[_Mention], question: str) -> bool:
    """The asker's own figure, set against the evidence's: "20 days is past the 14-day limit"."""
    contrasted = any(other.agrees_with(rival.value) for other in claimed for rival in rivals)
    return contrasted and any(value.agrees_with(asked) for asked in values_in(question))
