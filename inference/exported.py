"""A model as ONNX Runtime runs it: one text to a core, so that nothing is padded and no core waits."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from groundwell.machine import cores
from groundwell.pool import stop_if_abandoned
from inference.manifest import Input

_MOST_THREADS = 4


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="encoder")


class ExportedRunner:
    """An output depends on its own input alone, never on the rest of the batch.

    With `hurried`, a text that comes alone, as a query does, gets all cores but the one that searches its keywords.
    That takes a second copy of the model.
    """

    def __init__(self, network: Path, tokenizer: Tokenizer, *, hurried: bool = False) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._threads_for_one = min(cores() - 1 or 1, _MOST_THREADS) if hurried else 1
        self._sessions: dict[int, tuple[Any, list[str]]] = {}
        self._loading = threading.Lock()

    def __call__(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        if len(inputs) == 1:
            return self._run(inputs[0], self._threads_for_one)
        outputs = []
        with closing(_pool().map(self._run, inputs)) as running:  # type: ignore[type-var]
            for output in running:
                stop_if_abandoned()  # Closing cancels the texts that have not begun.
                outputs.append(output)
        return np.vstack(outputs)

    def _run(self, item: Input, threads: int = 1) -> NDArray[np.float32]:
        session, fields = self._sessions.get(threads) or self._load(threads)
        tokens = self._tokenizer.encode_batch_fast([item])[0]
        feed = {field: np.array([getattr(tokens, field)], dtype=np.int64) for field in fields}
        return np.atleast_2d(np.asarray(session.run(None, feed)[0], dtype=np.float32))

    def _load(self, threads: int) -> tuple[Any, list[str]]:
        with self._loading:
            if threads not in self._sessions:
                session = _session(self._network, threads)
                self._sessions[threads] = session, [field.name for field in session.get_inputs()]
            return self._sessions[threads]


def _session(network: Path, threads: int) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
    # Its threads would otherwise go on spinning after each text, on cores that the rest of the search needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # The fused form of that step is the slower one on a CPU.
    return onnxruntime.InferenceSession(
        network, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
