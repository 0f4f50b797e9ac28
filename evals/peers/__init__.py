"""Other frameworks, each set up for hybrid search as its own documentation shows. They need the `peers` extra.

Each has three functions:

- `index(passages, encoder, folder, vectors, exact)` builds and saves a vector and a keyword index. It embeds the
  passages itself unless it is given their `vectors`. `exact` forbids an approximate index.
- `nearest(queries, encoder, folder, limit)` gives passage ids by the saved vectors alone.
- `searchers(encoder, folder, limit)` loads both indexes, and gives its ways of hybrid search by name, the usual first.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groundwell.errors import SettingsError, UnavailableError

Vectors = NDArray[np.float32] | None
Search = Callable[[str], list[str]]

_PEERS = {"LlamaIndex": "llama_index", "Haystack": "haystack", "txtai": "txtai"}
# Nobody waits for the network, and Haystack reports to no one.
_QUIET = {"HF_HUB_OFFLINE": "1", "HAYSTACK_TELEMETRY_ENABLED": "False"}
GROUNDWELL = ["-c", "from app.cli import main; main()"]


def installed_peers() -> dict[str, str]:
    """Each one's name, and that of its package and of its module here."""
    return {name: module for name, module in _PEERS.items() if find_spec(module)}


def write_texts(file: Path, texts: Iterable[tuple[str, str]]) -> Path:
    file.write_text("\n".join(json.dumps({"id": key, "text": text}) for key, text in texts), encoding="utf-8")
    return file


def command(arguments: Iterable[object]) -> list[str]:
    return [sys.executable, "-P", *map(str, arguments)]


def environment(home: Path) -> dict[str, str]:
    # Imported here, since the peers' own processes load this module.
    from app.settings import load_settings

    if load_settings().cluster:
        raise SettingsError("This measures the embedded tier, and would write to the cluster. Unset that first.")
    return os.environ | _QUIET | {"GROUNDWELL_HOME": str(home)}


def run(arguments: list[object], home: Path) -> float:
    """Runs Python in a process of its own, and returns the seconds that it took."""
    started = time.perf_counter()
    done = subprocess.run(command(arguments), env=environment(home), capture_output=True, text=True)
    if done.returncode != 0:
        step = " ".join(map(str, arguments[1:4]))
        raise UnavailableError(f"`{step}` failed: {done.stderr.strip().rpartition(chr(10))[2]}")
    return round(time.perf_counter() - started, 2)


def run_step(module: str, step: str, texts: Path, encoder: str, folder: Path) -> float:
    """One step of `evals/peers/__main__.py`. What it finds is left in `folder`, as STEP.json."""
    folder.mkdir(parents=True, exist_ok=True)
    return run(["-m", "evals.peers", module, step, texts, encoder, folder], folder)
