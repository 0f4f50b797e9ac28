"""Sentence encoders and cross-encoders. Neither cuts a text: a long one is read in windows."""

from collections.abc import Sequence
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inference.local_model import LocalModel
from inference.manifest import fingerprint_of
from inference.model import Model

_MARKERS = 4
"""The most tokens that a model puts around a text or a pair."""


class Prefixes(NamedTuple):
    """What an encoder was trained to find before a query and before a passage."""

    query: str = ""
    passage: str = ""


class SentenceEncoder:
    """Texts to unit vectors. `prefixes` replace those that the model declares."""

    def __init__(self, model: Model, prefixes: Prefixes | None = None) -> None:
        self.model = model
        self._given = prefixes

    @property
    def fingerprint(self) -> str:
        """Vectors can be compared exactly when they share it."""
        own = self.model.manifest.fingerprint
        return fingerprint_of(own, *self._given) if self._given else own

    @property
    def capacity(self) -> int:
        """The tokens of a passage that are read at once."""
        return self._room(self._prefixes.passage)

    def embed_query(self, query: str) -> NDArray[np.float32]:
        return self._embed([query], self._prefixes.query).ravel()

    def embed_passages(self, passages: Sequence[str]) -> NDArray[np.float32]:
        return self._embed(passages, self._prefixes.passage)

    @property
    def _prefixes(self) -> Prefixes:
        return self._given or Prefixes(self.model.manifest.query_prefix, self.model.manifest.passage_prefix)

    def _room(self, prefix: str) -> int:
        return self.model.manifest.max_tokens - _MARKERS - (self.model.count([prefix])[0] if prefix else 0)

    def _embed(self, texts: Sequence[str], prefix: str) -> NDArray[np.float32]:
        room = self._room(prefix)
        windows = [self.model.windows(text, room) for text in texts]
        outputs = self.model.run([prefix + window for each in windows for window in each])
        sums = np.add.reduceat(outputs, _starts(windows))
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12), dtype=np.float32)


class CrossEncoder:
    """Reads two texts together."""

    def __init__(self, model: LocalModel) -> None:
        self.model = model

    def relevance(self, query: str, passages: Sequence[str]) -> list[float]:
        """A logit for each passage: that of its best window."""
        return [float(logits.max()) for logits in self._logits([(query, passage) for passage in passages])]

    def inference(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        """For each premise and hypothesis, the probabilities of entailment and of contradiction."""
        wanted = [self.model.manifest.labels.index(label) for label in ("entailment", "contradiction")]
        odds = [np.exp(logits) for logits in self._logits(pairs)]
        best = [(each / each.sum(axis=1, keepdims=True))[:, wanted].max(axis=0) for each in odds]
        return [(float(entailed), float(contradicted)) for entailed, contradicted in best]

    def _logits(self, pairs: Sequence[tuple[str, str]]) -> list[NDArray[np.float32]]:
        if not pairs:
            return []
        windows = [self._windows(*pair) for pair in pairs]
        return np.split(self.model.run([pair for each in windows for pair in each]), _starts(windows)[1:])

    def _windows(self, first: str, second: str) -> list[tuple[str, str]]:
        room = self.model.manifest.max_tokens - _MARKERS
        sizes = self.model.count([first, second])
        # The shorter text stays whole, as long as it needs no more than half.
        share = room - min(*sizes, room // 2)
        return list(product(self.model.windows(first, share), self.model.windows(second, share)))


def _starts(groups: Sequence[Sequence[object]]) -> list[int]:
    return list(accumulate(map(len, groups[:-1]), initial=0))
