"""A home as one file. Indexes are left out, since they are built again from the database."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from sqlalchemy import update

from groundwell.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from groundwell.storage.sqlite import FILE, SqliteDatabase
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
                with closing(sqlite3.connect(home / FILE, timeout=60)) as database:
                    database.execute("VACUUM INTO ?", [str(copy)])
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
            archive.extract(FILE, scratch)
            with closing(SqliteDatabase(Path(scratch))) as database, database.write() as connection:
                waiting = approvals.c.state.in_(("pending", "interrupted"))
                connection.execute(update(approvals).where(waiting).values(state="expired"))
            shutil.move(Path(scratch, FILE), home)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InvalidInputError(f"{source} is no Groundwell backup, or is damaged.") from error
    except OSError as error:
        raise StorageError(f"Cannot restore {source} into {home}: {error.strerror}.") from error
