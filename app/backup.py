"""A home as one file. Indexes are left out, since they are built again from the database."""

import shutil
import sqlite3
import tempfile
import warnings
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import update

from groundwell.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from groundwell.storage.database import FILE, Database
from groundwell.storage.tables import approvals

_FORMAT = b"groundwell.backup.v1"


def back_up(home: Path, target: Path) -> None:
    """Safe while a server or a job writes. The file gets its name only once it is whole."""
    if not (home / FILE).is_file():
        raise NotFoundError(f"There is nothing to back up in {home}. Check GROUNDWELL_HOME.")
    if target.exists():
        raise ConflictError(f"{target} exists already. Name a new file, such as groundwell.zip.")
    try:
        with tempfile.TemporaryDirectory(dir=target.absolute().parent) as scratch:
            copy, unfinished = Path(scratch, FILE), Path(scratch, "backup")
            with zipfile.ZipFile(
                unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                archive.comment = _FORMAT
                # A job's files come before its row and go after its end, so each that the copy needs is met once.
                _add_uploads(archive, home)
                with closing(sqlite3.connect(home / FILE, timeout=60)) as database:
                    database.execute("VACUUM INTO ?", [str(copy)])
                _add_uploads(archive, home)
                archive.write(copy, FILE)
            unfinished.chmod(0o600)
            unfinished.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"Cannot write {target}: {error}. Check its folder and the free space.") from error


def restore(source: Path, home: Path) -> None:
    """Into an empty home. Approvals expire, since their calls may have run after the backup was made."""
    if home.is_dir() and any(each.name != "lost+found" for each in home.iterdir()):
        raise ConflictError(f"{home} is not empty. Restore into a new GROUNDWELL_HOME.")
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory(dir=home) as scratch:
            if archive.comment != _FORMAT or FILE not in archive.namelist():
                raise zipfile.BadZipFile
            archive.extractall(scratch)
            with closing(Database(Path(scratch))) as database, database.write() as connection:
                waiting = approvals.c.state.in_(("pending", "interrupted"))
                connection.execute(update(approvals).where(waiting).values(state="expired"))
            for part in (each for each in (Path(scratch, "uploads"), Path(scratch, FILE)) if each.exists()):
                shutil.move(part, home)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InvalidInputError(f"{source} is no Groundwell backup, or is damaged.") from error
    except OSError as error:
        raise StorageError(f"Cannot restore {source} into {home}: {error.strerror}.") from error


def _add_uploads(archive: zipfile.ZipFile, home: Path) -> None:
    """A file that was still being written the first time is added again, and the later entry is the one unpacked."""
    sizes = {each.filename: each.file_size for each in archive.infolist()}
    for file in home.glob("uploads/*/*"):
        with suppress(FileNotFoundError), warnings.catch_warnings(action="ignore"):
            if sizes.get(name := file.relative_to(home).as_posix()) != file.stat().st_size:
                archive.write(file, name)
