"""What the database knows of the files under one path, and the only way that a sync changes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import ColumnElement, func, insert, select, update

from corpora import store
from corpora.folders import FolderOptions, Folders, folder_is
from corpora.store import Entry, Held, forget_files, under
from corpora.writer import CollectionWriter
from groundwell.storage.database import Database, batched
from groundwell.storage.tables import documents, files, folders


class Ledger:
    """Without a writer it changes nothing, which makes a dry run."""

    def __init__(self, database: Database, collection: int, root: Path, writer: CollectionWriter | None) -> None:
        self.root = root
        self._database = database
        self._collection = collection
        self._writer = writer

    def stamps(self) -> dict[str, str]:
        ours = (files.c.collection == self._collection) & under(files.c.path, self.root)
        with self._database.read() as connection:
            return dict(connection.execute(select(files.c.path, files.c.stamp).where(ours)).all())

    def holdings(self) -> dict[str, int]:
        """How many documents each file has given."""
        ours = (documents.c.collection == self._collection) & under(documents.c.origin, self.root)
        counts = select(documents.c.origin, func.count()).where(ours).group_by(documents.c.origin)
        with self._database.read() as connection:
            return dict(connection.execute(counts).all())

    def from_files(self, paths: Sequence[str]) -> list[Held]:
        return self._held(documents.c.origin, paths)

    def with_ids(self, ids: Sequence[str]) -> list[Held]:
        return self._held(documents.c.id, ids)

    def remember(self, options: FolderOptions) -> Folders:
        """The options hold from this moment, for unchanged and unreadable files too."""
        with self._database.read() as connection:
            earlier = Folders.read(connection, self._collection)
        now = earlier.including(self.root, options)
        if self._writer is None:
            return now
        ours = under(documents.c.origin, self.root)
        with self._database.write() as connection:
            now.save(connection, self._collection, self.root)
            if now.options[self.root].given() != earlier.options.get(self.root, FolderOptions()).given():
                store.relabel(connection, self._collection, ours)
            if options.opens:
                # Their files are read again, since only they can say whether they still name readers.
                restricted = select(documents.c.origin).where(ours, documents.c.own_readers.is_not(None))
                forget_files(connection, self._collection, files.c.path.in_(restricted))
        return now

    def record(
        self, entries: Sequence[Entry] = (), removed: Sequence[int] = (), stamps: Mapping[str, str | None] | None = None
    ) -> None:
        """Stamps come last, so a file is never taken for done too soon. A stamp of None forgets the file."""
        if self._writer is None:
            return
        if entries:
            self._writer.put(entries)
        with self._database.write() as connection:
            store.remove(connection, self._collection, removed)
            for batch in batched(list((stamps or {}).items())):
                forget_files(connection, self._collection, files.c.path.in_([path for path, _ in batch]))
                if rows := [
                    {"collection": self._collection, "path": path, "stamp": each} for path, each in batch if each
                ]:
                    connection.execute(insert(files), rows)

    def held_before_loss(self) -> int | None:
        with self._database.read() as connection:
            held: int | None = connection.scalar(
                select(folders.c.held_before_loss).where(folder_is(self._collection, self.root))
            )
        return held

    def note_loss(self, held_before: int | None) -> None:
        if self._writer is not None:
            with self._database.write() as connection:
                connection.execute(
                    update(folders).where(folder_is(self._collection, self.root)).values(held_before_loss=held_before)
                )

    def _held(self, column: ColumnElement[str], values: Sequence[str]) -> list[Held]:
        with self._database.read() as connection:
            return [
                each
                for batch in batched(values)
                for each in store.held(connection, self._collection, column.in_(batch))
            ]
