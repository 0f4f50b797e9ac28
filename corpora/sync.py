"""Makes a collection match one folder.

A file's stamp is stored only after all that follows from the file, so a run that dies is finished by the next.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from corpora.document import Document, Reading
from corpora.folders import FolderOptions
from corpora.ledger import Ledger
from corpora.readers.pool import ReaderPool
from corpora.report import FileNote, IndexReport
from corpora.scan import scan
from corpora.store import Entry, Held

_BATCH_DOCUMENTS = 1000
_BATCH_CHARACTERS = 2_000_000


class FolderSync:
    """One run over the ledger's root. The caller keeps other runs off the collection."""

    def __init__(self, ledger: Ledger, options: FolderOptions, report: IndexReport, *, prune: bool) -> None:
        self._ledger = ledger
        self._root = ledger.root
        self._opens = options.opens
        self._report = report
        self._prune = prune
        self._folders = ledger.remember(options)
        self._scan = scan(self._root, self._folders)
        self._holdings = ledger.holdings()
        self._stored = ledger.stamps()
        self._failed: set[str] = set()
        self._batch: dict[str, Entry] = {}
        self._new: list[Entry] = []
        """For the next batch too, once it is known whether their ids are free."""
        self._characters = 0
        self._finished: list[str] = []
        """Files read whole since the last batch."""
        self._unsettled: set[str] = set()
        """Files that have lost a document, or want an id that is taken. Their stamps are stored `_late`."""
        self._late: list[str] = []
        self._contested: list[Entry] = []
        """New documents whose id is held by another that may yet turn out to be leaving."""
        self._leaving: dict[int, Held] = {}
        self._arrived: set[str] = set()
        self._bequests: dict[str, list[str]] = {}
        """The readers that the text of a leaving document keeps, by digest, if it arrives under another name."""

    def run(self, readers: ReaderPool) -> Iterator[tuple[int, int]]:
        """Yields the files read, and how many there are to read."""
        stored, found = self._stored, self._scan.stamps
        self._report.unchanged += sum(self._holdings.get(file, 0) for file in found if stored.get(file) == found[file])
        changed = self._without_escapees([file for file in found if stored.get(file) != found[file]])
        self._report.failed += [self._note(*each) for each in self._scan.unreadable.items()]
        self._report.skipped += [self._note(*each) for each in self._scan.skipped.items()]
        gone = [file for file in self._holdings.keys() | stored.keys() if self._is_gone(file)]
        self._leaving = {each.key: each for each in self._ledger.from_files(gone)}
        self._bequests = {
            each.digest: groups for each in self._leaving.values() if (groups := self._bequest(each)) is not None
        }
        readings = readers.read_all((Path(file).name, Path(file)) for file in changed)
        for done, (file, reading) in enumerate(zip(changed, readings, strict=True), start=1):
            self._take(file, reading)
            yield done, len(changed)
        self._flush()
        self._settle_contested()
        self._remove_leaving(gone)

    def _without_escapees(self, changed: list[str]) -> list[str]:
        """While a restricted folder is missing, new files may be its own under another name, and must wait."""
        restricted = self._folders.restricted_within(self._root)
        missing = [
            folder
            for folder in restricted
            if not folder.exists() and any(Path(file).is_relative_to(folder) for file in self._holdings)
        ]
        if self._prune or not missing:
            return changed
        new = {
            file
            for file in changed
            if file not in self._holdings and not any(map(Path(file).is_relative_to, restricted))
        }
        for folder in missing if new else ():
            self._scan.unreadable[str(folder)] = (
                f"is restricted and has gone, so new files such as {self._shown(min(new))} were left out. "
                "If it was renamed, index its new path with --readers first; otherwise use --prune"
            )
        return [file for file in changed if file not in new]

    def _bequest(self, leaving: Held) -> list[str] | None:
        """Its own readers, or those of a folder that has gone with it. A file moved out of a folder leaves those."""
        if leaving.own_readers is not None or all(
            folder.exists() for folder in self._folders.above(Path(str(leaving.origin)))
        ):
            return None if self._opens else leaving.own_readers
        return self._folders.inherited(leaving.origin, leaving.name).readers

    def _take(self, file: str, reading: Reading) -> None:
        before = {each.name: each for each in self._ledger.from_files([file])} if file in self._holdings else {}
        for document in reading.documents:
            if old := before.pop(document.name, None):
                # Part of a file does not replace a version that was read whole, as its stamp shows.
                if document.name or not reading.problems or file not in self._stored:
                    self._replace(old, file, document)
            else:
                self._new.append(Entry(document.name or self._shown(file), file, document))
                self._queued(self._new[-1])
        if reading.problems:
            self._failed.add(file)
            self._report.failed.append(self._note(file, "; ".join(reading.problems)))
        else:
            self._leaving |= {each.key: each for each in before.values()}
            self._finished.append(file)
            self._unsettled.update([file] if before else [])

    def _replace(self, old: Held, file: str, document: Document) -> None:
        entry = Entry(old.id, file, document, self._opens)
        if old.is_unchanged_by(entry):
            self._report.unchanged += 1
        else:
            self._report.count("updated", old.id)
            self._batch[entry.id] = entry
            self._queued(entry)

    def _place_new(self) -> None:
        """Moves the new documents into the batch, each under an id that is free."""
        holders = {each.id: each.origin for each in self._ledger.with_ids([each.id for each in self._new])}
        for entry in self._new:
            if entry.id in self._batch:
                holders[entry.id] = self._batch[entry.id].origin
            if entry.id not in holders:
                self._admit(entry)
            elif Path(holders[entry.id] or "").is_relative_to(self._root):
                self._contested.append(entry)
                self._unsettled.add(str(entry.origin))
            else:
                self._admit(self._prefixed(entry))

    def _admit(self, entry: Entry) -> None:
        self._report.count("added", entry.id)
        if self._holdings:
            self._arrived.add(digest := entry.document.digest())
            kept = self._bequests.get(digest)
            if entry.document.readers is None and kept not in (None, self._folders.inherited(entry.origin, "").readers):
                entry = replace(entry, document=replace(entry.document, readers=kept))
        self._batch[entry.id] = entry

    def _settle_contested(self) -> None:
        """A row that moved from one file to another keeps its id; one that only shares the id gets a prefix."""
        leaving = {each.id: each for each in self._leaving.values()}
        for entry in self._contested:
            if old := leaving.pop(entry.id, None):
                del self._leaving[old.key]
                self._replace(old, str(entry.origin), entry.document)
            elif self._failed and (
                failed := {each.origin for each in self._ledger.with_ids([entry.id])} & self._failed
            ):
                if entry.origin in self._late:
                    self._late.remove(entry.origin)
                    reason = f"its id {entry.id!r} is held by {self._shown(str(failed.pop()))}; mend that file first"
                    self._report.failed.append(self._note(entry.origin, reason))
            else:
                self._admit(self._prefixed(entry))
                self._queued(entry)
        self._flush()

    def _remove_leaving(self, gone: list[str]) -> None:
        """A document whose text has arrived under another name is no loss."""
        lost = {key for key, each in self._leaving.items() if each.digest not in self._arrived}
        # What has been added since a refusal must not make the same loss look small.
        held = self._ledger.held_before_loss() or sum(self._holdings.values())
        refused = 2 * len(lost) > held and not self._prune
        self._ledger.note_loss(held if refused else None)
        stamps: dict[str, str | None] = dict.fromkeys(gone)
        if refused:
            reason = f"{len(lost)} of its {held} documents are missing or excluded, and were kept; --prune removes them"
            self._report.failed.append(FileNote(str(self._root), reason))
            self._leaving = {key: each for key, each in self._leaving.items() if key not in lost}
        else:
            stamps |= {file: self._scan.stamps[file] for file in self._late}
        self._ledger.record(removed=sorted(self._leaving), stamps=stamps)
        for each in self._leaving.values():
            self._report.count("removed", each.id)

    def _queued(self, entry: Entry) -> None:
        self._characters += len(entry.document.text)
        if len(self._batch) + len(self._new) >= _BATCH_DOCUMENTS or self._characters >= _BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        self._place_new()
        self._late += [file for file in self._finished if file in self._unsettled]
        stamps = {file: self._scan.stamps[file] for file in self._finished if file not in self._unsettled}
        self._ledger.record(list(self._batch.values()), stamps=stamps)
        self._batch, self._new, self._finished, self._characters = {}, [], [], 0

    def _prefixed(self, entry: Entry) -> Entry:
        """Under its folder's name; if that is taken too, under the name and a number."""
        folder = self._folders.base(Path(str(entry.origin))).name
        ids = (f"{folder}{f'-{number}' if number > 1 else ''}/{entry.id}" for number in count(1))
        return replace(
            entry, id=next(each for each in ids if each not in self._batch and not self._ledger.with_ids([each]))
        )

    def _is_gone(self, file: str) -> bool:
        return file not in self._scan.stamps and not any(map(Path(file).is_relative_to, self._scan.unreadable))

    def _shown(self, file: str) -> str:
        path = Path(file)
        return path.relative_to(self._folders.base(path)).as_posix()

    def _note(self, file: str, reason: str) -> FileNote:
        return FileNote(self._shown(file), reason)
