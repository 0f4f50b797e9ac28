"""The statements that a claim is held against, searchable by their words."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from audit.statements import Statement, wording
from groundwell.text.terms import content_terms

_SURROUNDINGS = 0.4
"""What a term counts for in a heading or the sentence before, against 1 in the statement itself."""
_ALREADY_COVERED = 0.1
_LIKELIEST = 40


class Dossier:
    """In the evidence's order."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.all = statements
        self._arrays: dict[str, tuple[NDArray[np.int64], NDArray[np.float64]]] = {}

    @cached_property
    def holders(self) -> dict[str, dict[int, float]]:
        """For each term, the places of the statements that have it, and what it counts for there."""
        holders: dict[str, dict[int, float]] = defaultdict(dict)
        for at, statement in enumerate(self.all):
            for term in statement.terms | statement.surroundings if statement.text else ():
                holders[term][at] = 1.0 if term in statement.terms else _SURROUNDINGS
        return dict(holders)

    @cached_property
    def tables(self) -> list[list[Statement]]:
        """The rows of each table, and each list of records."""
        tables: dict[str, dict[object, Statement]] = defaultdict(dict)
        for row in (each for each in self.all if each.is_row):
            tables[row.table].setdefault((row.evidence.id, row.span), row)
        return [list(rows.values()) for rows in tables.values()]

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """The words that follow one another, with and without the function words between."""
        sequences = (
            [word.stem for word in each.words if word.content or whole] for each in self.all for whole in (True, False)
        )
        return {pair for sequence in sequences for pair in pairwise(sequence)}

    @cached_property
    def share_of_rows(self) -> float:
        return sum(each.is_row for each in self.all) / (len(self.all) or 1)

    def saying(self, text: str) -> list[Statement]:
        """Those that the text repeats word for word."""
        return self._by_wording.get(wording(text), [])

    def likeliest(self, text: str) -> list[Statement]:
        """Those that share most with the text, each counted alone; then others, in order."""
        places = np.argsort(-self._overlaps(self.weights(content_terms(text))), kind="stable")[:_LIKELIEST].tolist()
        return [
            self.all[at] for at in dict.fromkeys([*places, *range(len(self.all))[:_LIKELIEST]]) if self.all[at].text
        ]

    def closest(self, text: str, limit: int) -> list[Statement]:
        """The statement that shares most with the text, then those that best cover what is left of it."""
        weights = self.weights(content_terms(text))
        chosen: list[int] = []
        while len(chosen) < limit:
            overlaps = self._overlaps(weights)
            overlaps[chosen] = 0
            if not overlaps.any():
                break
            chosen.append(best := int(overlaps.argmax()))
            weights |= {term: weights[term] * _ALREADY_COVERED for term in weights.keys() & self.all[best].terms}
        return [self.all[at] for at in chosen]

    def answering(self, question: str) -> "Dossier":
        """Those that share most with the question, or nearly."""
        overlaps = self._overlaps(self.weights(content_terms(question)))
        return Dossier(list(compress(self.all, overlaps >= 0.85 * overlaps.max(initial=0))))

    def weights(self, terms: Iterable[str]) -> dict[str, float]:
        """The rarer a term, the more."""
        return {term: math.log(1 + len(self.all) / (len(self.holders.get(term, ())) or 1)) for term in sorted(terms)}

    def _overlaps(self, weights: dict[str, float]) -> NDArray[np.float64]:
        overlaps = np.zeros(len(self.all))
        for term, weight in weights.items():
            if held := self.holders.get(term):
                if term not in self._arrays:
                    self._arrays[term] = np.array(list(held)), np.array(list(held.values()))
                places, shares = self._arrays[term]
                overlaps[places] += weight * shares
        return overlaps

    @cached_property
    def _by_wording(self) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for each in self.all:
            found[each.wording].append(each)
        return found
