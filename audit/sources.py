"""Faults that lie with an answer's sources: they disagree, are out of date, go uncited or are ignored."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from audit.case import Case, Finding
from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.outcome import Facts
from audit.facts.value import PERIOD, Value
from audit.remarks import admits_a_conflict
from audit.report import Issue
from audit.statements import Statement, clause_around
from audit.verifier.meaning import Reader
from groundwell import Evidence
from groundwell.text.terms import content_terms

_SAME_MEANING = 0.8
_ANSWERS_THE_QUESTION = 0.6


def conflict(
    facts: Facts, claim: Claim, claims: Sequence[Claim], evidence: Dossier, reader: Reader
) -> tuple[Issue, Statement] | None:
    """Another source says the same thing with another value: given one value, each statement entails the other."""
    if any(admits_a_conflict(each.statement) for each in claims):
        return None
    said = [value for each in claims for value in each.values]
    for value, stated, statement in facts.agreed:
        for other, rival in _rivals(stated, statement, evidence):
            if any(each.agrees_with(rival) for each in said) or _is_told_apart(claim, statement, other):
                continue
            if _names_its_page(stated, statement) and _names_its_page(rival, other):
                continue
            twin = other.text[: rival.span.start] + stated.text + other.text[rival.span.end :]
            pairs = [(statement.text, twin), (twin, statement.text)]
            if twin == statement.text or all(entailed >= _SAME_MEANING for entailed, _ in reader.infer(pairs)):
                one, another = statement.evidence.id, other.evidence.id
                message = f"[{one}] says {stated.text}, but [{another}] says {rival.text}. Give both."
                return Issue(
                    code="conflictingEvidence",
                    fact_kind=value.kind,
                    found=value.text,
                    expected=rival.text,
                    message=message,
                ), other
    return None


def _rivals(stated: Value, statement: Statement, evidence: Dossier) -> Iterator[tuple[Statement, Value]]:
    """Of equal standing, in another document, and alike in all its other values."""
    if stated.kind == "identifier" or stated.dimension == PERIOD:
        return
    mine = statement.evidence
    for other in evidence.likeliest(clause_around(statement.text, stated.span))[:8]:
        theirs = other.evidence
        if (
            theirs.id == mine.id
            or (mine.source and mine.source == theirs.source)
            or (mine.trust == "company" != theirs.trust)
        ):
            continue
        unlike = [each for each in other.values if not each.weak and not any(map(each.agrees_with, statement.values))]
        if len(unlike) == 1 and stated.is_rival_of(unlike[0]) and not any(map(stated.agrees_with, other.values)):
            yield other, unlike[0]


def _names_its_page(value: Value, statement: Statement) -> bool:
    """As an error's code does: "4996" under "Warning C4996"."""
    return value.kind == "number" and value.text in re.findall(r"(?<![\d.])\d{3,}(?![\d.])", statement.place)


def _is_told_apart(claim: Claim, statement: Statement, other: Statement) -> bool:
    """The claim or its question names something that only its own source's heading or lead-in has."""
    named = set(content_terms(" ".join([claim.statement, *claim.contexts])))
    context = set(content_terms(f"{statement.place} {statement.antecedent}")) - set(content_terms(statement.text))
    return not named.isdisjoint(context - other.terms - other.surroundings)


def staleness(finding: Finding, now: datetime) -> Issue | None:
    for source in (each.evidence for each in finding.statements[:1]):
        if (
            source.as_of
            and source.max_age_days is not None
            and (age := (now - source.as_of).total_seconds() / 86_400) > source.max_age_days
        ):
            found, expected = f"{age:.3g} days" if age < 100 else f"{age:.0f} days", f"{source.max_age_days:g} days"
            message = f"[{source.id}] is {found} old, and counts as current for {expected}."
            return Issue(code="staleEvidence", severity="warning", found=found, expected=expected, message=message)
    return None


def missing_reference(finding: Finding, cited: set[int]) -> Issue | None:
    """A claim needs no number of its own if it rests on evidence that the answer cites elsewhere."""
    rests_on = [each.evidence.id for each in finding.statements]
    if finding.claim.cited or finding.claim.short or finding.claim.introduces or cited.intersection(rests_on):
        return None
    expected = f"[{rests_on[0]}]" if rests_on else None
    return Issue(code="missingFactReference", expected=expected, message="The claim cites no evidence.")


def ignored_result(case: Case, evidence: Dossier, findings: Sequence[Finding]) -> Issue | None:
    """Live company data that has most of the question's words, and on which no claim rests."""
    used = [statement.evidence for finding in findings for statement in finding.statements]
    live = Dossier([each for each in evidence.all if _is_live(each.evidence)])
    if any(map(_is_live, used)) or (statement := covering(case.question, live)) is None:
        return None
    message = f"[{statement.evidence.id}] answers the question, and the answer does not use it."
    return Issue(code="missingGroundingFact", expected=statement.text, message=message)


def covering(question: str, evidence: Dossier) -> Statement | None:
    """The likeliest statement that has most of the question's words."""
    asked = set(content_terms(question))
    for statement in evidence.likeliest(question) if asked else ():
        if len(asked & (statement.terms | statement.surroundings)) >= _ANSWERS_THE_QUESTION * len(asked):
            return statement
    return None


def _is_live(evidence: Evidence) -> bool:
    return evidence.channel == "data" and evidence.trust == "company"
