"""The fitted parameters that turn signals into probabilities. `groundwell eval audit --fit` writes them."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from groundwell.errors import SettingsError

SHIPPED = Path(__file__).with_name("calibration.json")

Signals = Mapping[str, float]


class Forest(BaseModel):
    """Boosted trees, with all their nodes in one list. A node's children are `left` and `right`; a leaf is its own."""

    signals: list[str]
    baseline: float
    roots: list[int]
    depth: int
    signal: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    value: list[float]

    def support(self, claims: Sequence[Signals]) -> list[float]:
        signal, threshold, left, right, value = self._arrays
        table = np.array([[each[name] for name in self.signals] for each in claims]).reshape(-1, len(self.signals))
        nodes, rows = np.tile(self.roots, (len(table), 1)), np.arange(len(table))[:, None]
        for _ in range(self.depth):
            nodes = np.where(table[rows, signal[nodes]] <= threshold[nodes], left[nodes], right[nodes])
        return list(map(float, 1 / (1 + np.exp(-self.baseline - value[nodes].sum(axis=1)))))

    @cached_property
    def _arrays(self) -> list[NDArray[np.generic]]:
        return [np.array(each) for each in (self.signal, self.threshold, self.left, self.right, self.value)]


class Calibration(BaseModel):
    """`by_words` needs no model. `by_meaning` also takes the models' signals.

    `risks` say how much more often than others a word marks an unsupported claim when the evidence lacks it, as a
    logarithm: "overall" is harmless, and "free" is not.
    """

    risks: dict[str, float]
    by_words: Forest
    by_meaning: Forest


def risk_signals(novel: Sequence[str], risks: Mapping[str, float]) -> dict[str, float]:
    each = [risks.get(word, 0.0) for word in novel]
    return {
        "novel_risk": float(np.exp(each).sum()),
        "highest_risk": max(each, default=-3.0),
        "mean_risk": sum(each) / (len(each) or 1),
        "rare_novel_words": sum(word not in risks for word in novel),
    }


@cache
def read_calibration(file: Path | None = None) -> Calibration:
    """By default the one that is shipped."""
    try:
        return Calibration.model_validate_json((file or SHIPPED).read_bytes())
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"{file or SHIPPED} is no calibration. Write one with `groundwell eval audit --fit`."
        ) from error
