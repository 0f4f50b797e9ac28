"""Lists the files under a path without opening them."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from corpora.readers import READERS


@dataclass(slots=True)
class Scan:
    """`stamps` change when their files do. Nothing is known of what lies under an `unreadable` path."""

    stamps: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


def scan(root: Path) -> Scan:
    """Hidden and lock files are passed over. Links are not followed: what they reach inside is found anyway."""
    found = Scan()
    waiting = [root] if root.exists() else []
    while waiting:
        path = waiting.pop()
        try:
            waiting += _visit(path, found)
        except OSError as error:
            found.unreadable[str(path)] = f"cannot be read: {error.strerror}"
        except UnicodeEncodeError:
            found.unreadable[os.fsencode(path).decode(errors="replace")] = "its name is not UTF-8; rename it"
    return found


def _visit(path: Path, found: Scan) -> list[Path]:
    name = str(path).encode().decode()
    if path.is_symlink():
        found.skipped[name] = "a link"
    elif path.is_dir():
        return [child for child in sorted(path.iterdir(), reverse=True) if not child.name.startswith((".", "~$"))]
    elif path.suffix.lower() not in READERS or not path.is_file():
        found.skipped[name] = "not a supported kind of file"
    else:
        status = path.stat()
        found.stamps[name] = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return []
