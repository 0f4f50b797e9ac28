"""A process that reads files for `ReaderPool`: requests come pickled on standard input, and readings go back."""

import contextlib
import os
import pickle
import resource
import signal
import sys
from pathlib import Path

from corpora.document import Reading
from corpora.readers.kinds import read
from corpora.readers.limits import Limits
from corpora.readers.source import Source


def serve() -> None:
    """Ends when its input does, so it never outlives the job."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get among the replies.
    limits: Limits = pickle.load(requests)
    with contextlib.suppress(ValueError):  # The system's own limit is lower, or it has none of this kind.
        resource.setrlimit(resource.RLIMIT_DATA, (limits.memory_mb * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            name, path = pickle.load(requests)
            pickle.dump(_read(name, path, limits), replies)
            replies.flush()


def _read(name: str, path: Path, limits: Limits) -> Reading:
    def renew_deadline() -> None:
        # With no handler the signal ends the process, even deep inside a parser's own code.
        signal.setitimer(signal.ITIMER_REAL, limits.seconds)

    renew_deadline()
    try:
        if path.stat().st_size > limits.file_mb * 10**6:
            return Reading(problems=[f"is larger than {limits.file_mb} MB; split it, or raise reading.file_mb"])
        return read(Source(name, path.read_bytes(), limits.ocr_languages, renew_deadline))
    except OSError as error:
        return Reading(problems=[f"cannot be read: {error.strerror}"])
    except MemoryError:
        os.abort()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    serve()
