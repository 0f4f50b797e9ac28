"""A model as ONNX Runtime runs it: one text to a core, so that nothing is padded and no core waits."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from groundwell.machine import cores
from inference.manifest import Input


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="encoder")


class ExportedRunner:
    """An output depends on its own input alone, never on the rest of the batch."""

    def __init__(self, network: Path, tokenizer: Tokenizer) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
        self._session = onnxruntime.InferenceSession(
            # The fused form of that step is the slower one on a CPU.
            network,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._fields = [field.name for field in self._session.get_inputs()]
        self._tokenizer = tokenizer

    def __call__(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        spread = map if len(inputs) == 1 else _pool().map
        return np.vstack(list(spread(self._run, inputs)))

    def _run(self, item: Input) -> NDArray[np.float32]:
        tokens = self._tokenizer.encode_batch_fast([item])[0]
        feed = {field: np.array([getattr(tokens, field)], dtype=np.int64) for field in self._fields}
        return np.asarray(self._session.run(None, feed)[0], dtype=np.float32)
