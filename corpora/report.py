"""What an indexing run did."""

from dataclasses import dataclass, field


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
