"""Reads files in other processes, so that one that hangs, crashes or swells costs only itself."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self

from corpora.document import Reading
from corpora.readers.limits import Limits
from groundwell.machine import cores

_MOST_WORKERS = 8
_FILES_AHEAD = 256
_BYTES_AHEAD = 20_000_000


class ReaderPool:
    """Workers start as they are needed, and end with the `with` block."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._size = min(cores(), _MOST_WORKERS)
        self._threads = ThreadPoolExecutor(self._size, thread_name_prefix="reader")
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._workers: list[subprocess.Popen[bytes]] = []
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            _kill(worker)
        self._threads.shutdown()
        for worker in self._workers:
            _reap(worker)

    def read_all(self, files: Iterable[tuple[str, Path]]) -> Iterator[Reading]:
        """In order. Each file is a name, whose extension chooses the reader, and a path."""
        ahead: deque[tuple[Future[Reading], int]] = deque()
        weight = 0
        for name, path in files:
            size = _size_of(path)
            while len(ahead) >= _FILES_AHEAD or (len(ahead) >= self._size and weight + size > _BYTES_AHEAD):
                reading, done = ahead.popleft()
                weight -= done
                yield reading.result()
            ahead.append((self._threads.submit(self._read, name, path), size))
            weight += size
        while ahead:
            yield ahead.popleft()[0].result()

    def _read(self, name: str, path: Path) -> Reading:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = self._start()
        assert worker.stdin and worker.stdout  # noqa: PT018
        try:
            pickle.dump((name, path), worker.stdin)
            worker.stdin.flush()
            reading: Reading = pickle.load(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            _kill(worker)
            return Reading(problems=[self._cause(_reap(worker))])
        self._idle.put(worker)
        return reading

    def _start(self) -> subprocess.Popen[bytes]:
        # A session of its own lets it be ended together with any program that it runs.
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "corpora.readers.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._workers.append(worker)
        assert worker.stdin
        pickle.dump(self._limits, worker.stdin)
        if self._closing.is_set():
            _kill(worker)
        return worker

    def _cause(self, status: int) -> str:
        if status == -signal.SIGALRM:
            return f"took longer than {self._limits.seconds:g} s to read; split it, or raise reading.seconds"
        if status in (-signal.SIGABRT, -signal.SIGKILL, -signal.SIGTRAP):
            return f"needs more than {self._limits.memory_mb} MB to read; split it, or raise reading.memory_mb"
        return f"is corrupt: it crashed its reader (status {status})"


def _size_of(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.stat().st_size
    return 0


def _kill(worker: subprocess.Popen[bytes]) -> None:
    """Only before it is reaped, while its id cannot be another's."""
    if worker.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)


def _reap(worker: subprocess.Popen[bytes]) -> int:
    with contextlib.suppress(BrokenPipeError), worker:
        pass
    return worker.wait()
