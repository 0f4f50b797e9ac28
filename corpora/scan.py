"""Lists the files under a path without opening them."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from corpora.folders import Folders
from corpora.readers.kinds import is_readable

_CLUTTER = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "Thumbs.db", "desktop.ini", "lost+found")


@dataclass(slots=True)
class Scan:
    """`stamps` change when their files do. Nothing is known of what lies under an `unreadable` path."""

    stamps: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


def scan(root: Path, folders: Folders) -> Scan:
    """Hidden and lock files are passed over. Links are not followed: what they reach inside is found anyway."""
    found = Scan()
    waiting = [root]
    while waiting:
        path = waiting.pop()
        try:
            waiting += _visit(path, folders, found)
        except FileNotFoundError:
            continue
        except OSError as error:
            found.unreadable[printable(path)] = f"cannot be read: {error.strerror}"
    return found


def _visit(path: Path, folders: Folders, found: Scan) -> list[Path]:
    status, name = path.lstat(), printable(path)
    if not folders.admits(path, is_folder=stat.S_ISDIR(status.st_mode)):
        return []
    if name != str(path):
        found.unreadable[name] = "its name is not UTF-8; rename it"
    elif stat.S_ISDIR(status.st_mode):
        visible = (
            each for each in path.iterdir() if not each.name.startswith((".", "~$")) and each.name not in _CLUTTER
        )
        return sorted(visible, reverse=True)
    elif stat.S_ISLNK(status.st_mode):
        found.skipped[name] = "a link"
    elif stat.S_ISREG(status.st_mode) and is_readable(name):
        found.stamps[name] = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    else:
        found.skipped[name] = "not a supported kind of file"
    return []


def printable(path: Path) -> str:
    """Differs from the path where that is not UTF-8, and so cannot be stored."""
    return os.fsencode(path).decode(errors="replace")
