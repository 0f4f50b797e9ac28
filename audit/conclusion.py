"""Turns the findings on each claim into the report on the whole answer."""

import math
from collections.abc import Iterator, Sequence

from audit.case import Case, Finding
from audit.dossier import Dossier
from audit.report import AuditReport, CheckedClaim, Issue, Verdict
from audit.sources import ignored_result, missing_reference, staleness
from audit.statements import Statement
from audit.structure import what_is_broken
from groundwell.text.terms import content_terms

_WEAKEST = 3
"""Only so many claims count toward an answer's support, so that mere length does not fail it."""


def conclude(case: Case, evidence: Dossier, findings: Sequence[Finding], least: float) -> AuditReport:
    """`least` is the support that an answer needs. The weakest claims are refused until the rest have it."""
    ranked = sorted((at for at, each in enumerate(findings) if each.checkable), key=lambda at: findings[at].support)
    supports = [findings[at].support for at in ranked]
    refused = {at for rank, at in enumerate(ranked) if not (supports[rank] and support_of(supports[rank:]) >= least)}
    cited = {each for finding in findings for each in finding.claim.cited}
    issues = [
        issue.model_copy(update={"claim": at})
        for at, finding in enumerate(findings)
        for issue in _of_claim(case, finding, at in refused, cited)
    ]
    if not case.unfinished:
        issues += _of_answer(case, evidence, findings)
    claims = [_reported(case.answer, finding, at in refused) for at, finding in enumerate(findings)]
    return AuditReport.of(claims, issues, support_of(supports) if findings else 0.0)


def support_of(supports: Sequence[float]) -> float:
    """Of an answer, from those of its claims."""
    return math.prod(sorted(supports)[:_WEAKEST])


def _of_claim(case: Case, finding: Finding, refused: bool, cited: set[int]) -> Iterator[Issue]:
    ids = {item.id for item in case.evidence}
    for unknown in [each for each in finding.claim.cited if each not in ids][:1]:
        yield Issue(code="invalidCitation", found=f"[{unknown}]", message=f"There is no evidence [{unknown}].")
    if finding.issues:
        yield from finding.issues
    elif refused:
        yield from finding.doubts[:1] or [_ungrounded(finding)]
    elif finding.checkable:
        yield from filter(
            None, [staleness(finding, case.now), missing_reference(finding, cited) if case.must_cite else None]
        )


def _ungrounded(finding: Finding) -> Issue:
    if finding.opposed and finding.statements:
        return Issue(
            code="claimGroundingFailed", expected=finding.statements[0].text, message="The evidence says otherwise."
        )
    return Issue(code="claimGroundingFailed", message="The evidence does not say this.")


def _of_answer(case: Case, evidence: Dossier, findings: Sequence[Finding]) -> Iterator[Issue]:
    if not findings or (case.must_cite and not any(each.checkable for each in findings)):
        yield Issue(code="emptyAnswer", message="The answer states nothing.")
    if fault := "The answer breaks off before its end." if case.cut_off else what_is_broken(case.answer, case.evidence):
        yield Issue(code="structurallyIncomplete", message=fault)
    if ignored := ignored_result(case, evidence, findings):
        yield ignored


def _reported(answer: str, finding: Finding, refused: bool) -> CheckedClaim:
    verdict: Verdict = "grounded" if finding.checkable else "not_checkable"
    quoted = finding.statements if finding.issues or finding.decided_by == "judge" else _contributing(finding)
    if refused:
        verdict = "contradicted" if finding.opposed or (finding.doubts and not finding.issues) else "unsupported"
        if any(issue.code == "incompleteEvidence" for issue in finding.issues):
            verdict = "unsupported"
        if not finding.issues:
            quoted = quoted[:1] if verdict == "contradicted" else []
    span, terms = finding.claim.span, set(content_terms(finding.claim.statement))
    return CheckedClaim(
        text=span.of(answer),
        start=span.start,
        end=span.end,
        verdict=verdict,
        support=round(finding.support, 3),
        citations=list(dict.fromkeys(statement.citation(terms) for statement in quoted)),
        decided_by=finding.decided_by,
    )


def _contributing(finding: Finding) -> list[Statement]:
    """The best statement, and those that have words of the claim which it lacks."""
    left, kept = set(content_terms(finding.claim.statement)), list[Statement]()
    for statement in finding.statements:
        if not kept or left & statement.terms:
            kept.append(statement)
            left -= statement.terms | statement.surroundings
    return kept
