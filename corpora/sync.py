"""Makes a collection match one folder.

A file's stamp is stored only after all that follows from the file, so a run that dies is finished by the next.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from corpora import store
from corpora.document import Document, Reading
from corpora.folders import FolderOptions, Folders
from corpora.readers import read_file
from corpora.report import FileNote, IndexReport
from corpora.scan import scan
from corpora.store import Entry, Held, batched, under
from corpora.writer import CollectionWriter
from groundwell.storage.tables import documents, files

_BATCH_DOCUMENTS = 1000
_BATCH_CHARACTERS = 2_000_000


class FolderSync:
    """One run over `root`, which is an absolute path. The caller keeps other runs off the collection."""

    def __init__(
        self,
        writer: CollectionWriter,
        root: Path,
        options: FolderOptions,
        report: IndexReport,
        *,
        prune: bool,
    ) -> None:
        self._writer = writer
        self._database = writer.database
        self._collection = writer.collection.key
        self._root = root
        self._options = options
        self._report = report
        self._prune = prune
        self._folders = self._remember_options()
        self._scan = scan(root)
        self._batch: dict[str, Entry] = {}
        self._batch_characters = 0
        self._finished: list[str] = []
        """Files to stamp with the next batch."""
        self._unsettled: set[str] = set()
        """Files whose stamp waits for the end of the run."""
        self._contested: list[Entry] = []
        """New documents whose id is held by another that may yet turn out to be leaving."""
        self._leaving: dict[int, Held] = {}
        self._arrived: set[str] = set()

    def run(self) -> Iterator[tuple[int, int]]:
        """Yields the files read, and how many there are to read."""
        with self._database.read() as connection:
            stamps = self._stored_stamps(connection)
            holdings = self._holdings(connection)
        changed = [file for file, stamp in self._scan.stamps.items() if stamps.get(file) != stamp]
        self._report.unchanged += sum(holdings.get(file, 0) for file in self._scan.stamps.keys() - set(changed))
        changed = self._without_escapees(changed, holdings)
        self._report.failed += [self._note(*each) for each in self._scan.unreadable.items()]
        self._report.skipped += [self._note(*each) for each in self._scan.skipped.items()]
        for done, file in enumerate(changed, start=1):
            before = self._held(documents.c.origin == file) if file in holdings else []
            self._take(file, read_file(Path(file)), before)
            yield done, len(changed)
        self._flush()
        gone = [file for file in holdings.keys() | stamps.keys() if self._is_gone(file)]
        for batch in batched(gone):
            self._leaving |= {each.key: each for each in self._held(documents.c.origin.in_(batch))}
        self._settle_contested()
        self._remove_leaving(gone, sum(holdings.values()))

    def _remember_options(self) -> Folders:
        """New readers hold from this moment, for unchanged and unreadable files too."""
        with self._database.write() as connection:
            earlier = Folders.read(connection, self._collection)
            folders = earlier.including(self._root, self._options)
            folders.save(connection, self._collection, self._root)
            ours = under(documents.c.origin, self._root)
            if folders.options[self._root].given() != earlier.options.get(self._root, FolderOptions()).given():
                store.apply_folder_options(connection, self._collection, store.held(connection, self._collection, ours))
            if self._options.opens:
                restricted = select(documents.c.origin).where(ours, documents.c.own_readers.is_not(None))
                self._forget(connection, files.c.path.in_(restricted))
        return folders

    def _without_escapees(self, changed: list[str], holdings: dict[str, int]) -> list[str]:
        """While a restricted folder is missing, new files may be its own under another name, and must wait."""
        restricted = self._folders.restricted_within(self._root)
        for folder in () if self._prune else restricted:
            if not folder.exists() and any(Path(file).is_relative_to(folder) for file in holdings):
                new = {
                    file
                    for file in changed
                    if file not in holdings and not any(map(Path(file).is_relative_to, restricted))
                }
                if new:
                    self._scan.unreadable[str(folder)] = (
                        f"is restricted and has gone, so {len(new)} new files were left out. If it was renamed, index "
                        "its new path with --readers first; otherwise use --prune"
                    )
                    return [file for file in changed if file not in new]
        return changed

    def _take(self, file: str, reading: Reading, stored: list[Held]) -> None:
        before = {each.name: each for each in stored}
        new = []
        for document in reading.documents:
            old = before.pop(document.name, None)
            if old is None:
                new.append(Entry(self._wanted_id(file, document), file, document))
            else:
                self._replace(old, file, document)
        for batch in batched(new):
            self._add(list(batch))
        if reading.problems:
            self._report.failed.append(self._note(file, "; ".join(reading.problems)))
            self._unsettled.discard(file)
        elif before or file in self._unsettled:
            self._leaving |= {each.key: each for each in before.values()}
            self._unsettled.add(file)
        else:
            self._finished.append(file)

    def _replace(self, old: Held, file: str, document: Document) -> None:
        if document.readers is None and not self._options.opens:
            document = replace(document, readers=old.own_readers)
        if old.origin == file and old.says_the_same_as(document):
            self._report.unchanged += 1
        else:
            self._report.updated += 1
            self._queue(Entry(old.id, file, document))

    def _add(self, entries: list[Entry]) -> None:
        holders = {each.id: each.origin for each in self._held(documents.c.id.in_([each.id for each in entries]))}
        holders |= {each.id: self._batch[each.id].origin for each in entries if each.id in self._batch}
        for entry in entries:
            if entry.id not in holders:
                self._admit(entry)
            elif Path(holders[entry.id] or "").is_relative_to(self._root):
                self._contested.append(entry)
                self._unsettled.add(str(entry.origin))
            else:
                self._admit(self._prefixed(entry))

    def _admit(self, entry: Entry) -> None:
        self._report.added += 1
        self._arrived.add(entry.document.digest())
        self._queue(entry)

    def _settle_contested(self) -> None:
        """A row that moved from one file to another keeps its id; one that only shares the id gets a prefix."""
        leaving = {each.id: each for each in self._leaving.values()}
        for entry in self._contested:
            if old := leaving.pop(entry.id, None):
                del self._leaving[old.key]
                self._replace(old, str(entry.origin), entry.document)
            else:
                self._admit(self._prefixed(entry))
        self._flush()

    def _remove_leaving(self, gone: list[str], held_before: int) -> None:
        lost = [key for key, each in self._leaving.items() if each.digest not in self._arrived]
        refused = len(lost) * 2 > held_before and not self._prune
        if refused:
            reason = f"{len(lost)} of its {held_before} documents are missing, and were kept; --prune removes them"
            self._report.failed.append(FileNote(str(self._root), reason))
        keys = sorted(self._leaving.keys() - (set(lost) if refused else set()))
        with self._database.write() as connection:
            store.remove(connection, self._collection, keys)
            for batch in batched(gone):
                self._forget(connection, files.c.path.in_(batch))
            self._stamp(connection, [] if refused else sorted(self._unsettled))
        self._report.removed += len(keys)

    def _queue(self, entry: Entry) -> None:
        self._batch[entry.id] = entry
        self._batch_characters += len(entry.document.text)
        if len(self._batch) >= _BATCH_DOCUMENTS or self._batch_characters >= _BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._writer.put(list(self._batch.values()))
        with self._database.write() as connection:
            self._stamp(connection, self._finished)
        self._batch, self._batch_characters, self._finished = {}, 0, []

    def _wanted_id(self, file: str, document: Document) -> str:
        return document.name or self._shown(file)

    def _prefixed(self, entry: Entry) -> Entry:
        """Under its folder's name; if that is taken too, under the name and a number."""
        folder = self._folders.base(Path(str(entry.origin))).name
        ids = (f"{folder}{f'-{number}' if number > 1 else ''}/{entry.id}" for number in count(1))
        free = next(each for each in ids if each not in self._batch and not self._held(documents.c.id == each))
        return replace(entry, id=free)

    def _is_gone(self, file: str) -> bool:
        hidden_from_us = any(Path(file).is_relative_to(path) for path in self._scan.unreadable)
        return file not in self._scan.stamps and not hidden_from_us

    def _shown(self, file: str) -> str:
        path = Path(file)
        return path.relative_to(self._folders.base(path)).as_posix()

    def _note(self, file: str, reason: str) -> FileNote:
        return FileNote(self._shown(file), reason)

    def _held(self, which: ColumnElement[bool]) -> list[Held]:
        with self._database.read() as connection:
            return store.held(connection, self._collection, which)

    def _holdings(self, connection: Connection) -> dict[str, int]:
        """How many documents each file has given."""
        ours = (documents.c.collection == self._collection) & under(documents.c.origin, self._root)
        counts = select(documents.c.origin, func.count()).where(ours).group_by(documents.c.origin)
        return dict(connection.execute(counts).all())

    def _stored_stamps(self, connection: Connection) -> dict[str, str]:
        ours = (files.c.collection == self._collection) & under(files.c.path, self._root)
        return dict(connection.execute(select(*files.c["path", "stamp"]).where(ours)).all())

    def _stamp(self, connection: Connection, paths: list[str]) -> None:
        for batch in batched(paths):
            self._forget(connection, files.c.path.in_(batch))
            rows = [{"collection": self._collection, "path": each, "stamp": self._scan.stamps[each]} for each in batch]
            connection.execute(insert(files), rows)

    def _forget(self, connection: Connection, which: ColumnElement[bool]) -> None:
        connection.execute(delete(files).where(files.c.collection == self._collection, which))
