"""Sets aside evidence that is about another product or place than the claim is."""

import re
from functools import lru_cache

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.value import Value
from audit.facts.values import values_in
from audit.statements import Statement, first_clause
from groundwell.text.terms import content_terms

_MAY_HAVE_A_CODE = re.compile(r"[A-Za-z-]\d|@|://")
_NAME = re.compile(r"(?<=[^\s.?!:] )[A-Z][a-z]+")


def on_topic(claim: Claim, evidence: Dossier) -> Dossier:
    """A claim that names nothing is about what its context names."""
    evidence = _under_its_label(claim, evidence)
    for text in (claim.statement, *claim.contexts):
        codes, names = _codes(text), set(content_terms(" ".join(_NAME.findall(text))))
        if codes or names:
            kept = [statement for statement in evidence.all if not _has_another_code(statement, codes)]
            kept = _under_their_heading(claim, names, kept)
            return Dossier(kept) if 0 < len(kept) < len(evidence.all) else evidence
    return evidence


def _under_its_label(claim: Claim, evidence: Dossier) -> Dossier:
    """Under "## Team" or "Team:", the rows or sections beside that one count only if the claim names them."""
    own = set(content_terms(claim.statement))
    for label in filter(None, map(_terms_of, (claim.lead_in, claim.heading))):
        groups = {_group(each) for each in evidence.all if _label(each) == label}
        if groups:
            beside = (each for each in evidence.all if _group(each) in groups)
            others = {each for each in beside if (name := _label(each)) and name != label and not name <= own}
            return Dossier([each for each in evidence.all if each not in others])
    return evidence


def _group(statement: Statement) -> tuple[object, str]:
    """A table, or the sections under one heading."""
    return statement.evidence.source or statement.evidence.id, statement.table or statement.place.rpartition(" > ")[0]


def _label(statement: Statement) -> frozenset[str]:
    return _terms_of(statement.fields[0].value if statement.is_row else statement.place.rpartition(" > ")[2])


@lru_cache(maxsize=4096)
def _terms_of(label: str) -> frozenset[str]:
    return frozenset(content_terms(label))


@lru_cache(maxsize=4096)
def _codes(text: str) -> list[Value]:
    return [value for value in values_in(text) if value.kind == "identifier"] if _MAY_HAVE_A_CODE.search(text) else []


def _has_another_code(statement: Statement, codes: list[Value]) -> bool:
    """The nearest code of the claim's shape says what the statement is about."""
    for text in (statement.text, statement.antecedent, statement.place) if codes else ():
        if rivals := [value for value in _codes(text) if any(code.is_rival_of(value) for code in codes)]:
            return not any(code.agrees_with(value) for code in codes for value in rivals)
    return False


def _under_their_heading(claim: Claim, names: set[str], statements: list[Statement]) -> list[Statement]:
    """Where a section is headed by the name and speaks of the claim's subject, others must name it themselves."""
    subject = set(content_terms(first_clause(claim.statement))[:2]) - names
    headed = {place for place in {each.place for each in statements} if not names.isdisjoint(content_terms(place))}
    if not any(each.place in headed and not subject.isdisjoint(each.terms) for each in statements):
        return statements
    return [each for each in statements if each.place in headed or not names.isdisjoint(each.terms)]
