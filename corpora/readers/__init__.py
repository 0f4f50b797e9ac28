"""Reads a file by its extension."""

from collections.abc import Callable
from pathlib import Path

from corpora.document import Reading
from corpora.readers.records import read_jsonl
from corpora.readers.text import read_markdown
from groundwell.errors import InvalidInputError

MAX_FILE_BYTES = 200_000_000

READERS: dict[str, Callable[[bytes, str], Reading]] = {
    ".jsonl": read_jsonl,
    ".markdown": read_markdown,
    ".md": read_markdown,
    ".ndjson": read_jsonl,
    ".txt": read_markdown,
}


def read_file(path: Path) -> Reading:
    """A file that cannot be read gives a problem, not an exception."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            return Reading(problems=[f"larger than {MAX_FILE_BYTES // 10**6} MB; split it"])
        return READERS[path.suffix.lower()](path.read_bytes(), path.stem)
    except OSError as error:
        return Reading(problems=[f"cannot be read: {error.strerror}"])
    except InvalidInputError as error:
        return Reading(problems=[str(error)])
