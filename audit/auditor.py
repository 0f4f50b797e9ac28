"""Audits an answer claim by claim. It fails closed: what cannot be checked does not pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from audit.claims import Claim, claims_in
from audit.courtesy import asserts_nothing
from audit.exact import Mismatch, check_values
from audit.report import AuditReport, CheckedClaim, Issue, Verdict
from audit.statements import Statement, Statements, statements_of, wording
from audit.support import weigh
from audit.topic import on_topic
from audit.values import values_in
from groundwell import Evidence
from groundwell.errors import ModelUnavailableError, TooLargeError
from groundwell.text.terms import content_terms, is_negated
from inference.models import Models

MAX_CLAIMS = 500
_PASS = 0.5


@dataclass(frozen=True, slots=True)
class _Finding:
    verdict: Verdict
    support: float
    statements: Sequence[Statement] = ()
    issues: list[Issue] = field(default_factory=list)


class Auditor:
    def __init__(self, models: Models) -> None:
        self._models = models

    def audit(
        self,
        answer: str,
        evidence: Sequence[Evidence],
        question: str = "",
        *,
        must_cite: bool = False,
        cut_off: bool = False,
    ) -> AuditReport:
        """With `must_cite`, an answer has to state something and to cite. `cut_off`: its writer was stopped."""
        by_id = {item.id: list(statements_of(item)) for item in evidence}
        everything = Statements([statement for each in by_id.values() for statement in each])
        claims = claims_in(answer, question)
        if len(claims) > MAX_CLAIMS:
            raise TooLargeError(f"The answer has more than {MAX_CLAIMS} claims. Audit it in parts.")
        try:
            findings = [self._check(claim, by_id, everything, question) for claim in claims]
        except ModelUnavailableError as error:
            return AuditReport.of([], [Issue(code="auditUnavailable", message=str(error))])
        issues = [issue.model_copy(update={"claim": at}) for at, each in enumerate(findings) for issue in each.issues]
        factual = [at for at, finding in enumerate(findings) if finding.verdict != "not_checkable"]
        if not claims or (must_cite and not factual):
            issues.append(Issue(code="emptyAnswer", message="The answer states nothing."))
        elif must_cite and not any(claim.cited for claim in claims) and not all(claim.short for claim in claims):
            issues.append(Issue(code="missingFactReference", claim=factual[0], message="The answer cites no evidence."))
        if cut_off or len(re.findall(r"^\s*```[^`\n]*$", answer, re.MULTILINE)) % 2:
            issues.append(Issue(code="structurallyIncomplete", message="The answer breaks off before its end."))
        return AuditReport.of([_reported(answer, *each) for each in zip(claims, findings, strict=True)], issues)

    def _check(
        self, claim: Claim, by_id: dict[int, list[Statement]], everything: Statements, question: str
    ) -> _Finding:
        """Against what the claim cites; failing that against the rest, to tell a wrong citation from a wrong claim."""
        unknown = [
            Issue(code="invalidCitation", found=f"[{each}]", message=f"There is no evidence [{each}].")
            for each in claim.cited
            if each not in by_id
        ][:1]
        cited = [statement for each in claim.cited for statement in by_id.get(each, ())]
        if asserts_nothing(claim, everything, question):
            return _Finding("not_checkable", 1.0, (), unknown)
        finding = self._judge(claim, Statements(cited) if cited else everything, question)
        if finding.issues and 0 < len(cited) < len(everything.all):
            elsewhere = self._judge(claim, everything, question)
            right = _markers([each.evidence.id for each in elsewhere.statements])
            if not elsewhere.issues:
                message = f"The cited evidence does not say this, but {right} does."
                issue = Issue(code="invalidCitation", found=_markers(claim.cited), expected=right, message=message)
                finding = _Finding(finding.verdict, finding.support, elsewhere.statements, [issue])
        return _Finding(finding.verdict, finding.support, finding.statements, unknown + finding.issues)

    def _judge(self, claim: Claim, evidence: Statements, question: str) -> _Finding:
        evidence = on_topic(claim, evidence)
        if claim.polarity:
            return self._judge_yes_or_no(claim, evidence, question)
        if quoted := _quoted(claim, evidence):
            return _Finding("grounded", 1.0, [quoted])
        values = check_values(claim, evidence, question)
        if values.mismatches:
            return _mismatched(values.mismatches)
        asserted = values.respelt
        if claim.lead_in:
            closest = evidence.closest(asserted, 1)
            if is_negated(claim.lead_in) or any(statement.denies_its_list for statement in closest):
                asserted = f"{claim.lead_in} {asserted}"
        support = weigh(asserted, evidence.answering(question) if claim.short else evidence, self._models)
        if not _has_its_words(claim, support.statements):
            return _failed(False, 0.0, ())
        if support.score >= _PASS:
            return _Finding("grounded", support.score, support.statements)
        return _failed(support.opposition >= _PASS, support.score, support.statements)

    def _judge_yes_or_no(self, claim: Claim, evidence: Statements, question: str) -> _Finding:
        if not question:
            return _failed(False, 0.0, ())
        values = check_values(claim, evidence, "")
        support = weigh(values.respelt, evidence, self._models)
        true, false = support.score, support.opposition
        if wrong := values.mismatches:
            # "After 10 days" may follow from "within 14 days", so a yes that explains itself may be inferred.
            true = 0.0 if claim.short or not all(each.expected for each in wrong) else support.entailment
            false = max(false, support.coverage * all(each.expected for each in wrong)) * (1 - support.entailment)
        score, against = (true, false) if claim.polarity == "yes" else (false, true)
        if score >= _PASS > against:
            return _Finding("grounded", score, support.statements)
        if wrong and claim.polarity == "yes":
            return _mismatched(wrong)
        return _failed(against >= _PASS, min(score, 1 - against), support.statements)


def _quoted(claim: Claim, evidence: Statements) -> Statement | None:
    """The statement that the claim repeats. A "No." or an item of "Not refunded:" needs its own lead-in."""
    said, lead_in = wording(claim.written), wording(claim.lead_in)
    for statement in evidence.all:
        bound = statement.opens_with_a_reply or statement.denies_its_list or is_negated(claim.lead_in)
        if statement.wording == said and (not bound or lead_in == wording(statement.lead_in)):
            return statement
    return None


def _has_its_words(claim: Claim, statements: Sequence[Statement]) -> bool:
    """A short answer is too small a part of its sentence for a model to weigh, so its own words must be there."""
    own = set() if values_in(claim.short) else set(content_terms(claim.short))
    known = {term for statement in statements for term in statement.terms | statement.surroundings}
    return 2 * len(own & known) > len(own) or not own


def _mismatched(wrong: list[Mismatch]) -> _Finding:
    issues = [
        Issue(
            code="exactValueMismatch",
            fact_kind=each.found.kind,
            found=each.found.text,
            expected=each.expected.text if each.expected else None,
            message=f"The evidence says {each.expected.text}, not {each.found.text}."
            if each.expected
            else f"The evidence does not give {each.found.text}.",
        )
        for each in wrong
    ]
    statements = list(dict.fromkeys(each.statement for each in wrong if each.statement))
    return _Finding("contradicted" if statements else "unsupported", 0.0, statements, issues)


def _failed(contradicted: bool, support: float, statements: Sequence[Statement]) -> _Finding:
    if contradicted:
        issue = Issue(code="claimGroundingFailed", expected=statements[0].text, message="The evidence says otherwise.")
        return _Finding("contradicted", support, statements[:1], [issue])
    return _Finding(
        "unsupported",
        support,
        (),
        [Issue(code="claimGroundingFailed", message="The evidence does not say this.")],
    )


def _markers(ids: Sequence[int]) -> str:
    return "".join(f"[{each}]" for each in dict.fromkeys(ids))


def _reported(answer: str, claim: Claim, finding: _Finding) -> CheckedClaim:
    return CheckedClaim(
        text=claim.span.of(answer),
        start=claim.span.start,
        end=claim.span.end,
        verdict=finding.verdict,
        support=round(finding.support, 3),
        citations=[statement.citation() for statement in finding.statements],
    )
