"""An embedder that needs no download: hashed character n-grams. It knows spelling, not meaning."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from groundwell.text.hashing import hashed
from groundwell.text.terms import ANALYSER, content_terms, has_cjk, terms
from inference.manifest import Input, Manifest, fingerprint_of
from inference.model import Model

_DIMENSIONS = 384
_SIZES = (3, 4, 5)


class NgramModel(Model):
    name = "ngram"

    @property
    def manifest(self) -> Manifest:
        return Manifest(fingerprint=fingerprint_of(self.name, _SIZES, ANALYSER), max_tokens=384)

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        # Signs let collisions cancel, of which so few dimensions have many.
        rows = hashed((_grams(str(each)) for each in inputs), _DIMENSIONS, signed=True)
        return np.asarray(rows.toarray(), dtype=np.float32)


def _grams(text: str) -> set[str]:
    grams = set()
    for term in set(content_terms(text) or terms(text)):
        padded = f" {term} "
        sizes = () if has_cjk(term) else _SIZES
        grams |= {padded, *(padded[at : at + size] for size in sizes for at in range(len(padded) - size + 1))}
    return grams
