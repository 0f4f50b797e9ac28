"""What every model can do, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from inference.manifest import Input, Manifest


class Model(ABC):
    name: str

    @property
    @abstractmethod
    def manifest(self) -> Manifest:
        """Raises `ModelUnavailableError` if the model cannot be had."""

    @abstractmethod
    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        """One row of outputs for each input. Each input must fit `manifest.max_tokens`."""

    @property
    def is_prepared(self) -> bool:
        """Whether it can be used without a download."""
        return True

    def prepare(self) -> Manifest:
        """Downloads, exports or reaches the model now, if that is still to do."""
        return self.manifest

    def count(self, texts: Sequence[str]) -> list[int]:
        """Tokens in each text, without those that the model adds around it. With no tokenizer, a high estimate."""
        return [sum((len(word.encode()) + 2) // 3 for word in text.split()) for text in texts]

    def windows(self, text: str, tokens: int) -> list[str]:
        """The text in consecutive pieces of at most `tokens` tokens."""
        if len(text.encode()) < tokens or len(text) == 1 or self.count([text])[0] <= tokens:
            return [text]
        space = text.rfind(" ", len(text) // 4 + 1, len(text) // 2 + 1)
        middle = space if space > 0 else len(text) // 2
        return self.windows(text[:middle], tokens) + self.windows(text[middle:], tokens)
