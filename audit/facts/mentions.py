"""Finds the evidence's values that agree with a claim's or could stand in its place, and what each is said of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.numerals import SCALES
from audit.facts.value import Value
from audit.statements import Statement, clause_around, first_clause
from groundwell.text.outline import refers_back
from groundwell.text.terms import content_terms, fold

_VARIANT = re.compile(r"\b[A-Z][A-Za-z]*-?\d+ ([A-Z][a-z]+)\b(?!:)")
"""The "Pro" of "X200 Pro"."""
CLAUSE, _SENTENCE, _NEARBY = 3, 2, 1


@dataclass(frozen=True, slots=True)
class Mention:
    """A value in the evidence, and how near to it each of the claim's terms stands, the claim's subject first.

    `fit` is the share of the terms around the claim's value that the statement has. It `fits_best` if the
    rest of the evidence has none of those that it lacks.
    """

    value: Value
    statement: Statement
    nearness: tuple[int, ...]
    fit: float
    fits_best: bool
    agrees: bool

    @property
    def rank(self) -> tuple[int, tuple[int, ...]]:
        return sum(self.nearness), self.nearness

    def outranks(self, other: "Mention") -> bool:
        """Nearer in some term and further in none; or as near overall, and alone in having the subject."""
        mine, theirs = self.nearness, other.nearness
        if mine == theirs:
            return False
        owns_subject = mine[0] == CLAUSE and theirs[0] <= _NEARBY and sum(mine) >= sum(theirs)
        return owns_subject or all(near >= far for near, far in zip(mine, theirs, strict=True))


def mentions_of(value: Value, claim: Claim, evidence: Dossier) -> Iterator[Mention]:
    subject = first_clause(claim.contexts[0]) if claim.contexts and refers_back(claim.statement) else ""
    own = list(dict.fromkeys(content_terms(f"{subject} {clause_around(claim.statement, value.span)}")))
    wider = sorted(set(content_terms(first_clause(claim.statement))) - set(own) - set(content_terms(value.text)))
    said = fold(" ".join([claim.statement, *claim.contexts]))
    for statement in evidence.all:
        for stated in statement.values:
            agrees = _agrees(value, stated, statement)
            if agrees or value.is_rival_of(stated) or _is_bare(value, stated, statement):
                clause = statement.clause_of(stated)
                nearness = [CLAUSE if term in clause else _nearness(term, statement) for term in own]
                fit = sum(near >= _SENTENCE for near in nearness) / (len(own) or 1)
                fits_best = all(near or term not in evidence.holders for term, near in zip(own, nearness, strict=True))
                nearness += [_nearness(term, statement) for term in wider]
                same_model = all(variant.casefold() in said for variant in _VARIANT.findall(statement.text))
                yield Mention(stated, statement, (*nearness, same_model), fit, fits_best, agrees)


def _nearness(term: str, statement: Statement) -> int:
    return _SENTENCE if term in statement.terms else _NEARBY * (term in statement.surroundings)


def _is_bare(value: Value, stated: Value, statement: Statement) -> bool:
    """A figure without a unit, in the claim or in a table, may stand for any amount."""
    amounts = value.amount is not None and stated.amount is not None and "time" not in (value.kind, stated.kind)
    return amounts and (value.kind == "number" or (stated.kind == "number" and statement.is_row))


def _agrees(value: Value, stated: Value, statement: Statement) -> bool:
    """Evidence may give a scale ("in millions") or a year once, for all its figures or dates."""
    if value.agrees_with(stated):
        return True
    text = statement.evidence.text
    if statement.is_row and (figure := stated.figure) and value.figure and value.kind != "date":
        unit = stated.dimension or value.dimension
        sizes = (1.0, *scales_in(text))
        return any(
            value.agrees_with(replace(stated, meaning=figure * size, figure=figure * size, dimension=unit))
            for size in sizes
        )
    if isinstance(value.meaning, tuple) and isinstance(stated.meaning, tuple) and stated.meaning[0] is None:
        year = value.meaning[0]
        dated = replace(stated, meaning=(year, *stated.meaning[1:]))
        return (
            bool(year)
            and any(value.meaning[1:])
            and value.agrees_with(dated)
            and f"{year:.0f}" in f"{statement.place} {text}"
        )
    return False


@lru_cache(maxsize=16)
def scales_in(text: str) -> list[float]:
    lowered = text.lower()
    return [size for name, size in SCALES.items() if (len(name) > 2 or not name.isascii()) and name in lowered]
