"""Finds the evidence's values that agree with a claim's or could stand in its place, and what each is said of."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.numerals import SCALES
from audit.facts.units import UNITS
from audit.facts.value import Value
from audit.statements import Statement, clause_around, first_clause
from groundwell.text.outline import refers_back
from groundwell.text.terms import content_terms, fold, has_cjk

_VARIANT = re.compile(r"\b[A-Z][A-Za-z]*-?\d+ ([A-Z][a-z]+)\b(?!:)")
"""The "Pro" of "X200 Pro"."""
CLAUSE, _SENTENCE, _NEARBY = 3, 2, 1
_LOSS = re.compile(r"\b(?:loss|lost|deficit|negative|minus|below zero|fell|declined?)\b|亏|零下|下降", re.IGNORECASE)
_FEW = 200
_DECLARED_SCALE = re.compile(
    r"(?:\bin |[(（$€£]|USD |EUR |单位[:：]) ?((?a:thousand|[mb]illion)|百万|[千万亿])", re.IGNORECASE
)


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


def mentions_of(value: Value, claim: Claim, evidence: Dossier) -> list[Mention]:
    """The best placed first. Long evidence is read through only if its likeliest statements lack the value."""
    found = list(
        _mentions(
            value, claim, evidence, evidence.all if len(evidence.all) <= _FEW else evidence.likeliest(claim.statement)
        )
    )
    if len(evidence.all) > _FEW and not any(each.agrees for each in found):
        holders = (each for each in evidence.all if any(_agrees(value, stated, each) for stated in each.values))
        found += _mentions(value, claim, evidence, list(islice(holders, _FEW)))
    return sorted(found, key=lambda each: each.rank, reverse=True)


def _mentions(value: Value, claim: Claim, evidence: Dossier, statements: Sequence[Statement]) -> Iterator[Mention]:
    subject = first_clause(claim.contexts[0]) if claim.contexts and refers_back(claim.statement) else ""
    around = dict.fromkeys(content_terms(f"{subject} {clause_around(claim.statement, value.span)}"))
    # Most pairs of Chinese characters that the evidence lacks are no words.
    own = [term for term in around if term in evidence.holders or len(term) == 1 or not has_cjk(term)]
    opening, said, is_a_loss = _reading(claim)
    wider = sorted(opening - set(own) - set(content_terms(value.text)))
    for statement in statements:
        for stated in statement.values:
            agrees = _agrees(value, stated, statement) or (is_a_loss and _agrees(value, _unsigned(stated), statement))
            if agrees or value.is_rival_of(stated) or _is_bare(value, stated, statement):
                clause = statement.clause_of(stated)
                nearness = [CLAUSE if term in clause else _nearness(term, statement) for term in own]
                fit = sum(near >= _SENTENCE for near in nearness) / (len(own) or 1)
                fits_best = all(near or term not in evidence.holders for term, near in zip(own, nearness, strict=True))
                nearness += [_nearness(term, statement) for term in wider]
                same_model = all(variant in said for variant in _variants(statement.text))
                yield Mention(stated, statement, (*nearness, same_model), fit, fits_best, agrees)


@lru_cache(maxsize=8)  # Each of the claim's values needs it.
def _reading(claim: Claim) -> tuple[frozenset[str], str, bool]:
    """The terms of its first clause, all that it says with its contexts, and whether it speaks of a loss."""
    text = claim.statement
    return (
        frozenset(content_terms(first_clause(text))),
        fold(" ".join([text, *claim.contexts])),
        bool(_LOSS.search(text)),
    )


@lru_cache(maxsize=8)  # Each of the statement's values needs it.
def _variants(text: str) -> frozenset[str]:
    return frozenset(each.casefold() for each in _VARIANT.findall(text))


def _unsigned(stated: Value) -> Value:
    return (
        replace(stated, meaning=abs(stated.amount), figure=abs(stated.figure))
        if stated.amount and stated.figure
        else stated
    )


def _nearness(term: str, statement: Statement) -> int:
    return _SENTENCE if term in statement.terms else _NEARBY * (term in statement.surroundings)


def _is_bare(value: Value, stated: Value, statement: Statement) -> bool:
    """A figure without a unit, in the claim, a table or a range, may stand for any amount."""
    amounts = value.amount is not None and stated.amount is not None and "time" not in (value.kind, stated.kind)
    return amounts and (value.kind == "number" or (stated.kind == "number" and bool(statement.is_row or stated.limit)))


def _agrees(value: Value, stated: Value, statement: Statement) -> bool:
    """Evidence may give a scale ("in millions") or a year once, for all its figures or dates."""
    if statement.is_row and stated.kind == "number" and _has_another_unit(value, stated, statement):
        return False
    if value.agrees_with(stated):
        return True
    text = statement.evidence.text
    if statement.is_row and stated.figure and value.figure and value.kind != "date":
        unit = stated if stated.dimension else value
        scaled = (stated.figure * size for size in (1.0, *scales_in(text)))
        return any(
            value.agrees_with(replace(stated, meaning=each * unit.size, figure=each, dimension=unit.dimension))
            for each in scaled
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


def _has_another_unit(value: Value, stated: Value, row: Statement) -> bool:
    """A bare cell has the unit in its name, as in "Weight (kg)", or the currency that its row gives."""
    if not value.dimension or value.figure != stated.figure:
        return False
    named = re.search(r"[(（]([^()]+)[)）]: $", row.text[: stated.span.start][-40:])
    spellings = [named[1]] if named else [field.value for field in row.fields if value.kind == "money"]
    units = [unit for each in spellings if (unit := UNITS.get(each.casefold())) and unit.kind == value.kind]
    return bool(units) and not any(
        each.dimension == value.dimension and math.isclose(each.size, value.size) for each in units
    )


@lru_cache(maxsize=16)
def scales_in(text: str) -> list[float]:
    """Those that the text declares for its figures: "in millions", "($ million)", "单位：万元"."""
    return sorted(
        {SCALES[each.lower()] for each in _DECLARED_SCALE.findall(text)}
        | ({1e3} if "'000" in text or "’000" in text else set())
    )
