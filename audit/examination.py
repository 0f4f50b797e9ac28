"""The first two layers at work on one answer: facts for every claim, then the verifier for those still open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit.attribution import unattributed, with_attribution
from audit.case import Case, Finding
from audit.claims import Claim, claims_in
from audit.courtesy import FRAMING, asserts_nothing
from audit.dossier import Dossier
from audit.facts.check import check_facts
from audit.facts.outcome import Facts
from audit.facts.values import values_in
from audit.report import Issue
from audit.sources import conflict
from audit.statements import Statement, statements_of, wording
from audit.topic import on_topic
from audit.verifier.calibration import Calibration
from audit.verifier.meaning import Reader
from audit.verifier.verifier import Probe, weigh
from audit.verifier.yes_or_no import weigh_reply
from groundwell.errors import TooLargeError
from groundwell.text.outline import refers_back
from groundwell.text.terms import content_terms, is_negated

MAX_CLAIMS = 500
MAX_VALUES = 500


@dataclass(frozen=True, slots=True)
class Hearing:
    """One claim against some evidence. With a `probe`, the verifier has yet to give the finding its support."""

    finding: Finding
    facts: Facts
    probe: Probe | None = None


class Examination:
    """Building it runs the first layer, which needs no model."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.claims = claims_in(case.answer, case.question)
        if len(self.claims) > MAX_CLAIMS:
            raise TooLargeError(f"The answer has more than {MAX_CLAIMS} claims. Audit it in parts.")
        self.evidence = Dossier([statement for item in case.evidence for statement in statements_of(item)])
        self._sources, self._told = self.evidence, Dossier([])
        if told := {item.id for item in case.evidence if item.trust == "user"}:
            self._sources = Dossier([each for each in self.evidence.all if each.evidence.id not in told])
            self._told = Dossier([each for each in self.evidence.all if each.evidence.id in told])
            self.claims = with_attribution(self.claims, self._told)
        self._cited: dict[tuple[bool, tuple[int, ...]], Dossier] = {}
        # A sentence said again, a greeting or a heading must not make the others look safer.
        factual = {each.statement for each in self.claims if not asserts_nothing(each, self.evidence, case.question)}
        self._count = max(len(factual), 1)
        self.hearings = [
            self._hear(claim, self._cited_by(claim))
            if claim.statement in factual
            else Hearing(Finding(claim, self.evidence, checkable=False), Facts())
            for claim in self.claims
        ]

    def findings(self, reader: Reader, calibration: Calibration, least: float) -> list[Finding]:
        """A claim that fails against what it cites is heard against the rest, to tell a wrong citation from a lie."""
        findings = self._weighed(self.hearings, reader, calibration)
        failed = [
            at
            for at, each in enumerate(findings)
            if each.support < least
            and each.claim.cited
            and len(self._cited_by(each.claim).all) < len(self._open_to(each.claim).all)
        ]
        again = self._weighed(
            [self._hear(self.claims[at], self._open_to(self.claims[at])) for at in failed], reader, calibration
        )
        for at, elsewhere in zip(failed, again, strict=True):
            if (
                elsewhere.support >= least
                and elsewhere.statements
                and elsewhere.statements[0].evidence.id not in self.claims[at].cited
            ):
                found, right = _markers(*self.claims[at].cited), _markers(elsewhere.statements[0].evidence.id)
                message = f"The cited evidence does not say this, but {right} does."
                issue = Issue(code="invalidCitation", found=found, expected=right, message=message)
                findings[at] = replace(findings[at], statements=elsewhere.statements[:1], issues=[issue], opposed=False)
        for at, hearing in enumerate(self.hearings):
            finding = findings[at]
            if finding.support >= least and (
                clash := conflict(hearing.facts, finding.claim, self.claims, self.evidence, reader)
            ):
                findings[at] = replace(finding, issues=[clash[0]], statements=[*finding.statements, clash[1]])
            elif finding.support < least and (hearsay := unattributed(finding.claim, self._told)):
                findings[at] = replace(finding, issues=[*finding.issues, hearsay])
        return findings

    def _open_to(self, claim: Claim) -> Dossier:
        """The user's word supports only the claim that the user said so, and nothing else supports that."""
        return self._told if claim.attributed else self._sources

    def _cited_by(self, claim: Claim) -> Dossier:
        key, evidence = (claim.attributed, claim.cited), self._open_to(claim)
        if key not in self._cited:
            cited = [each for each in evidence.all if each.evidence.id in claim.cited]
            self._cited[key] = Dossier(cited) if 0 < len(cited) < len(evidence.all) else evidence
        return self._cited[key]

    def _hear(self, claim: Claim, evidence: Dossier) -> Hearing:
        evidence, question = on_topic(claim, evidence), self.case.question
        repeated = [] if claim.polarity else evidence.saying(claim.written)
        if quoted := next((each for each in repeated if _stands_alike(claim, each)), None):
            agreed = [(value, value, quoted) for value in quoted.values if not value.weak]
            return Hearing(Finding(claim, evidence, statements=[quoted]), Facts(agreed=agreed))
        if len(claim.values) > MAX_VALUES:
            raise TooLargeError(f"One claim has more than {MAX_VALUES} figures. Audit it in parts.")
        facts = check_facts(claim, evidence, "" if claim.polarity else question, self.case.now)
        if facts.issues and not claim.polarity:
            refused = Finding(claim, evidence, 0.0, facts.statements, facts.issues, opposed=bool(facts.statements))
            return Hearing(refused, facts)
        if (claim.polarity and not question) or not any(each.text for each in evidence.all):
            return Hearing(Finding(claim, evidence, 0.0), facts)
        probe = Probe.of(claim, facts, evidence, question, self._count, transplanted=bool(repeated))
        return Hearing(
            Finding(claim, evidence, doubts=facts.doubts, decided_by="facts" if facts.issues else "verifier"),
            facts,
            probe,
        )

    def _weighed(self, hearings: list[Hearing], reader: Reader, calibration: Calibration) -> list[Finding]:
        stated = [each.probe for each in hearings if each.probe and not each.finding.claim.polarity]
        weights, findings = iter(weigh(stated, reader, calibration)), []
        for hearing in hearings:
            finding = hearing.finding
            if hearing.probe:
                claim = finding.claim
                weight = weigh_reply(claim, hearing.probe, hearing.facts, reader) if claim.polarity else next(weights)
                support = weight.support * _has_its_words(claim, weight.statements)
                doubts = [*(hearing.facts.issues if claim.polarity == "yes" else ()), *finding.doubts]
                finding = replace(
                    finding, support=support, statements=weight.statements, opposed=weight.opposed, doubts=doubts
                )
            findings.append(finding)
        return findings


def _stands_alike(claim: Claim, statement: Statement) -> bool:
    """The same words say the same only after the same lead-in, or with the same thing for their "It"."""
    if wording(claim.antecedent) == wording(statement.lead_in or statement.antecedent):
        return True
    if statement.opens_with_a_reply or statement.denies_its_list or is_negated(claim.lead_in):
        return False
    own = set(content_terms(claim.antecedent)) - FRAMING
    needs_it = refers_back(claim.statement) or (statement.lead_in and len(content_terms(claim.statement)) <= 4)
    return not needs_it or own <= statement.terms | statement.surroundings


def _has_its_words(claim: Claim, statements: Sequence[Statement]) -> bool:
    """A short answer is too small a part of its sentence for a model to weigh, so its own words must be there."""
    own = set() if claim.polarity or values_in(claim.short) else set(content_terms(claim.short))
    known = {term for statement in statements for term in statement.terms.union(content_terms(statement.place))}
    return 2 * len(own & known) > len(own) or not own


def _markers(*ids: int) -> str:
    return "".join(f"[{each}]" for each in ids)
