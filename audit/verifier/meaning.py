"""What the encoder and the inference model make of a claim: the costly signals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.statements import Statement
from groundwell.text.language import language_of
from groundwell.text.terms import content_terms
from inference.models import Models

_PREMISE_BYTES = 640


@dataclass(frozen=True, slots=True)
class Meaning:
    """`statements` are those that the model read, the best first."""

    statements: list[Statement]
    entailment: float
    contradiction: float
    similarity: float


@dataclass(frozen=True, slots=True)
class Question:
    """Whether the evidence says `claim`. `closest` are its best statements by words; `others` may be by meaning."""

    claim: str
    closest: Sequence[Statement]
    others: Sequence[Statement]


class Reader:
    """Remembers what it has read, so that a growing answer costs only its new sentences. Use one for one answer."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self.inferred: dict[tuple[str, str], tuple[float, float]] = {}
        self.similar: dict[tuple[str, str], float] = {}

    def read(self, questions: Sequence[Question]) -> list[Meaning]:
        """Each claim is read once, against its closest statements by words and its closest by meaning."""
        pools = [list(dict.fromkeys([*each.closest, *each.others])) for each in questions]
        self._compare([(each.text, asked.claim) for asked, pool in zip(questions, pools, strict=True) for each in pool])
        chosen, similarities = [], []
        for asked, pool in zip(questions, pools, strict=True):
            alike = sorted(pool, key=lambda each: -self.similar[each.text, asked.claim])[:1]
            chosen.append(_worth_reading(asked, alike))
            similarities.append(self.similar[alike[0].text, asked.claim] if alike else 0.0)
        scores = self.infer([(premise_of(each), asked.claim) for each, asked in zip(chosen, questions, strict=True)])
        return [
            Meaning(statements, *score, similarity)
            for statements, score, similarity in zip(chosen, scores, similarities, strict=True)
        ]

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        """Entailment and contradiction, for each premise and claim."""
        for language, group in _by_language([each for each in pairs if each[0] and each not in self.inferred]).items():
            self.inferred |= zip(group, self._models.verifier([language]).inference(group), strict=True)
        return [self.inferred.get(pair, (0.0, 0.0)) for pair in pairs]

    def _compare(self, pairs: Sequence[tuple[str, str]]) -> None:
        for language, group in _by_language([each for each in pairs if each not in self.similar]).items():
            texts = list(dict.fromkeys(text for pair in group for text in pair))
            encoder = self._models.encoder(self._models.reading([language]).encoder)
            vectors = dict(zip(texts, encoder.embed_passages(texts), strict=True))
            self.similar |= {pair: float(np.dot(vectors[pair[0]], vectors[pair[1]])) for pair in group}


def premise_of(statements: Sequence[Statement]) -> str:
    """In the evidence's order, each with its heading, with what it depends on and with what limits it."""
    lines = []
    for each in sorted(statements, key=lambda each: (each.evidence.id, each.span)):
        ended = f"{each.text}." if each.is_row else each.text
        lines += [f"{each.place}:" if each.place else "", each.antecedent, ended, each.exceptions]
    return " ".join(dict.fromkeys(line for line in lines if line))


def _worth_reading(asked: Question, alike: Sequence[Statement]) -> list[Statement]:
    """The best by words, whatever its length. Then, while they fit, the best by meaning and those that add a word."""
    kept: list[Statement] = []
    left = set(content_terms(asked.claim))
    for each in dict.fromkeys([*asked.closest[:1], *alike, *asked.closest[1:]]):
        adds = each in alike or not left.isdisjoint(each.terms)
        if not kept or (adds and len(premise_of([*kept, each]).encode()) <= _PREMISE_BYTES):
            kept.append(each)
            left -= each.terms
    return kept


def _by_language(pairs: Sequence[tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
    """English, and all else, since one model reads each."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for pair in dict.fromkeys(pairs):
        english = all(language_of(text) == "en" for text in pair)
        groups.setdefault("en" if english else "mul", []).append(pair)
    return groups
