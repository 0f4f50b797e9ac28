"""Terms to vectors of a fixed width, with no vocabulary."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def hashed(texts: Iterable[Iterable[str]], width: int, *, signed: bool = False) -> Any:
    """A sparse matrix that has, for each text, the counts of its terms scaled to length one."""
    # Imported here because it takes most of a second, and the default search never hashes.
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.preprocessing import normalize

    hasher = FeatureHasher(width, input_type="string", alternate_sign=signed, dtype=np.float32)
    return normalize(hasher.transform(texts), copy=False)
