"""Chooses the quotation, or none. A quotation always passes the audit, so relevance is the whole risk."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from app.quoting.candidates import Candidate, candidates_in
from app.quoting.subject import Subject
from groundwell import Evidence
from groundwell.text.language import language_of
from groundwell.text.terms import content_terms, has_cjk
from inference.models import Models

_ANY_DOCUMENT = frozenset(content_terms("policy rules procedure guidelines information"))
"""Words that ask for a document's content, and that it need not contain."""
_SHORTLIST = 14
# The rest are in the cross-encoder's logits. docs/benchmarks.md says what they were set on.
_COVERAGE_WEIGHT = 2.0
_SEARCH_WEIGHT = 3.0
_DOUBT = 2.0
_ANSWERS_FROM = -1.0
_ANSWERS_ACROSS_SCRIPTS_FROM = 3.0
_SECOND_WITHIN = 4.0

Quoted = tuple[Evidence, str]


@dataclass(frozen=True, slots=True)
class _Scored:
    """`confidence` decides whether to answer; `rank` adds what holds only among the hits of one search."""

    candidate: Candidate
    confidence: float
    rank: float


class Quoter:
    def __init__(self, models: Models) -> None:
        self._models = models

    def quote(self, question: str, evidence: Sequence[Evidence]) -> str | None:
        return "\n\n".join(text for _, text in self.passages(question, evidence)) or None

    def passages(self, question: str, evidence: Sequence[Evidence]) -> list[Quoted]:
        """Text in the question's own script is tried first, so that English gets the sharper English model.

        Across scripts no shared word vouches for a match, so the model has to be surer.
        """
        if not evidence:
            return []
        subject = Subject(question, evidence)
        languages = {item.id: language_of(item.text) for item in evidence}
        for same_script, least in ((True, _ANSWERS_FROM), (False, _ANSWERS_ACROSS_SCRIPTS_FROM)):
            group = [
                each
                for each in evidence
                if ((languages[each.id] in ("zh", "ja", "ko")) == has_cjk(question)) == same_script
            ]
            scored = [each for each in self._scored(question, subject, group, languages) if each.confidence >= least]
            if scored:
                return _quotation(question, sorted(scored, key=lambda each: -each.rank))
        return []

    def _scored(
        self, question: str, subject: Subject, evidence: Sequence[Evidence], languages: dict[int, str]
    ) -> list[_Scored]:
        highest = max((item.score or 0.0 for item in evidence), default=0.0)
        candidates = [candidate for item in evidence for candidate in candidates_in(item)]
        priors = [
            (candidate, coverage, (candidate.evidence.score or 0.0) / highest if highest > 0 else 0.0)
            for candidate, coverage in zip(candidates, _coverages(question, candidates), strict=True)
        ]
        priors.sort(key=lambda prior: -prior[1] - prior[2])
        shortlist: list[tuple[Candidate, float, float]] = []
        misfits = []
        for prior in priors:
            if len(shortlist) == _SHORTLIST:
                break
            if subject.fits(prior[0]):
                shortlist.append(prior)
            else:
                misfits.append(prior[0])
        read = {language_of(question), *(languages[each.evidence.id] for each, _, _ in shortlist)}
        texts = [f"{each.evidence.place}: {each.reading}".removeprefix(": ") for each, _, _ in shortlist]
        scored = []
        for (candidate, coverage, search), logit in zip(
            shortlist, self._models.reranker(read).relevance(question, texts), strict=True
        ):
            confidence = logit + _COVERAGE_WEIGHT * coverage - _DOUBT * subject.doubts(candidate, misfits)
            scored.append(_Scored(candidate, confidence, confidence + _SEARCH_WEIGHT * search))
        return scored


def _coverages(question: str, candidates: list[Candidate]) -> list[float]:
    """The share of the question's terms that each candidate has, the rarer terms weighing more."""
    asked = set(content_terms(question)) - _ANY_DOCUMENT
    shared = [
        asked.intersection(content_terms(f"{candidate.evidence.place}\n{candidate.reading}"))
        for candidate in candidates
    ]
    frequency = Counter(term for terms in shared for term in terms)
    weights = {term: math.log(1 + len(candidates) / (1 + frequency[term])) for term in asked}
    return [sum(weights[term] for term in terms) / (sum(weights.values()) or 1) for terms in shared]


def _quotation(question: str, ranked: list[_Scored]) -> list[Quoted]:
    """The best candidate, and the runner-up if it is nearly as good and the two are short."""
    best = ranked[0].candidate
    chosen = best.quoted(question)
    rest = (
        each for each in ranked[1:] if each.candidate.evidence is not best.evidence or each.candidate.at not in chosen
    )
    runner_up = next(rest, None)
    if runner_up is None or runner_up.rank < ranked[0].rank - _SECOND_WITHIN:
        return [(best.evidence, best.quotation(chosen))]
    other, more = runner_up.candidate, runner_up.candidate.quoted(question)
    together = other.evidence is best.evidence
    sentences = best.sentences_in(chosen | more) if together else best.sentences_in(chosen) + other.sentences_in(more)
    if sentences > 2 or other.text == best.text:
        return [(best.evidence, best.quotation(chosen))]
    if together:
        return [(best.evidence, best.quotation(chosen | more))]
    return [(best.evidence, best.quotation(chosen)), (other.evidence, other.quotation(more))]
