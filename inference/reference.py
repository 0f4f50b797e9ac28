"""A model as sentence-transformers runs it. Importing this module imports torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from sentence_transformers import CrossEncoder, SentenceTransformer

from inference.manifest import Input, Task


class ReferenceRunner:
    """The yardstick for exports, the way to a GPU, and what runs where no export agrees."""

    def __init__(self, name: str, task: Task, device: str = "cpu") -> None:
        transformers.logging.disable_progress_bar()
        load = SentenceTransformer if task == "embed" else CrossEncoder
        self.model: Any = load(name, device=device).float().eval()
        self._task = task

    def __call__(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        run = self.model.encode if self._task == "embed" else self.model.predict
        options = {"prompt": ""} if self._task == "embed" else {"activation_fn": torch.nn.Identity()}
        outputs = run(list(inputs), show_progress_bar=False, **options)
        return np.asarray(outputs, dtype=np.float32).reshape(len(inputs), -1)
