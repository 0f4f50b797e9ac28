"""The chunks in a scope, in the forms that the indexes take."""

import numpy as np
from numpy.typing import NDArray


class Allowed:
    def __init__(self, keys: NDArray[np.int64]) -> None:
        self.keys = keys
        self.mask = np.zeros(keys.max(initial=0) + 1, dtype=np.bool_)
        self.mask[keys] = True

    def __contains__(self, key: int) -> bool:
        return key < len(self.mask) and bool(self.mask[key])
