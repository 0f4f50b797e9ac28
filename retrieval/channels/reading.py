"""Reads pages and pictures as the corpus does: in another process, within limits."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from corpora.document import Reading
from corpora.readers.limits import Limits
from corpora.readers.pool import ReaderPool


def read_files(files: Sequence[tuple[str, bytes]], limits: Limits) -> list[Reading]:
    """Each is a name, whose extension chooses the reader, and its content."""
    with tempfile.TemporaryDirectory() as folder, ReaderPool(limits) as readers:
        paths = [Path(folder, str(number)) for number in range(len(files))]
        for path, (_, content) in zip(paths, files, strict=True):
            path.write_bytes(content)
        return list(readers.read_all(zip((name for name, _ in files), paths, strict=True)))
