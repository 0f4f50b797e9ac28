"""A model in the user's cache: exported on first use, and loaded a part at a time as it is needed."""

import contextlib
import hashlib
import logging
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from tokenizers import Tokenizer

from groundwell.errors import ModelUnavailableError
from inference.manifest import Input, Manifest, Task
from inference.model import Model

_EXPORT_FORMAT = 1
_log = logging.getLogger("groundwell.models")

ModelState = Literal["missing", "downloading", "ready"]
Runner = Callable[[Sequence[Input]], NDArray[np.float32]]


class LocalModel(Model):
    """`name` is a Hugging Face model or a folder that holds one."""

    def __init__(self, name: str, task: Task, cache: Path, device: str = "cpu") -> None:
        self.name = name
        self._task = task
        self._cache = cache
        self._device = device
        self._runner: Runner | None = None
        self._loading = threading.Lock()

    @cached_property
    def _target(self) -> Path:
        source = Path(self.name)
        files = sorted(source.rglob("*")) if source.is_dir() else []
        identity = (_EXPORT_FORMAT, self.name, self._task, [file.stat().st_mtime_ns for file in files])
        digest = hashlib.blake2b(repr(identity).encode(), digest_size=6).hexdigest()
        return self._cache / f"{re.sub(r'[^A-Za-z0-9.-]', '_', source.name)[:80]}-{digest}"

    @property
    def is_prepared(self) -> bool:
        return self._target.exists()

    @property
    def state(self) -> ModelState:
        """It may be another process that is downloading it."""
        if self.is_prepared:
            return "ready"
        with contextlib.suppress(OSError):
            try:
                with FileLock(f"{self._target}.lock", blocking=False):
                    return "missing"
            except Timeout:
                return "downloading"
        return "missing"

    @cached_property
    def folder(self) -> Path:
        """Holds the finished export; a half-made one never gets this name."""
        folder = self._target
        if not folder.exists():
            try:
                self._cache.mkdir(parents=True, exist_ok=True)
                with FileLock(f"{folder}.lock"):
                    if not folder.exists():
                        self._export(folder)
            except OSError as error:
                raise ModelUnavailableError(
                    f"Cannot keep models in {self._cache}: {error.strerror}. Set models.cache to a writable folder."
                ) from error
        return folder

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.folder)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.folder / "tokenizer.json"))

    def run(self, inputs: Sequence[Input]) -> NDArray[np.float32]:
        with self._loading:
            self._runner = runner = self._runner or self._load()
        return runner(inputs)

    def count(self, texts: Sequence[str]) -> list[int]:
        return [len(each) for each in self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)]

    def _load(self) -> Runner:
        if self._device == "cpu" and self.manifest.precision != "reference":
            from inference.exported import ExportedRunner

            return ExportedRunner(
                self.folder / f"{self.manifest.precision}.onnx", self.tokenizer, hurried=self._task == "embed"
            )
        from inference.reference import ReferenceRunner

        try:
            return ReferenceRunner(self.name, self._task, self._device)
        except (OSError, RuntimeError, AssertionError) as error:  # torch asserts that it was built with CUDA.
            raise ModelUnavailableError(
                f"Cannot load the model {self.name} on the device {self._device!r}: {error}. "
                "Check models.device, and that huggingface.co can be reached."
            ) from error

    def _export(self, folder: Path) -> None:
        _log.info("Downloading and preparing %s. This happens once.", self.name)
        unfinished = Path(f"{folder}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        done = subprocess.run(
            # -P keeps a folder named "inference" in the working directory from being run instead.
            [sys.executable, "-P", "-m", "inference.export", self.name, self._task, str(unfinished)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            shutil.rmtree(unfinished)
            cause = done.stderr.strip().rpartition("\n")[2].rstrip(".")
            raise ModelUnavailableError(
                f"Cannot get the model {self.name}: {cause}. Check the name and that huggingface.co can be "
                "reached, or give the path of a folder that holds the model."
            )
        unfinished.rename(folder)
