"""What an indexing run did."""

from dataclasses import dataclass, field
from typing import Literal

Change = Literal["added", "updated", "removed"]


@dataclass(frozen=True, slots=True)
class FileNote:
    path: str
    reason: str


@dataclass(slots=True)
class IndexReport:
    """The counts are of documents; one file may hold many."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: list[FileNote] = field(default_factory=list)
    skipped: list[FileNote] = field(default_factory=list)

    def count(self, change: Change, document_id: str) -> None:
        setattr(self, change, getattr(self, change) + 1)


@dataclass(slots=True)
class DryRunReport(IndexReport):
    """`planned` has what would become of each document, by id."""

    planned: dict[str, Change] = field(default_factory=dict)

    def count(self, change: Change, document_id: str) -> None:
        IndexReport.count(self, change, document_id)
        self.planned[document_id] = change
