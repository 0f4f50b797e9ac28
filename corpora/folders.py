"""The options remembered for each indexed folder, and what they mean for a file below it."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select

from groundwell.storage.tables import folders


class FolderOptions(BaseModel, frozen=True):
    """Only options that were given count. `readers=None`, when given, opens the folder to everyone."""

    readers: list[str] | None = None

    @property
    def opens(self) -> bool:
        return "readers" in self.model_fields_set and self.readers is None

    def given(self) -> dict[str, object]:
        return self.model_dump(exclude_unset=True)


@dataclass(frozen=True, slots=True)
class Inherited:
    """What a document takes from the folders above its file."""

    readers: list[str] | None = None


@dataclass(frozen=True, slots=True)
class Folders:
    """A collection's indexed paths. Where one lies within another, the inner one's options win."""

    options: dict[Path, FolderOptions] = field(default_factory=dict)

    @classmethod
    def read(cls, connection: Connection, collection: int) -> "Folders":
        rows = connection.execute(select(*folders.c["path", "options"]).where(folders.c.collection == collection))
        return cls({Path(path): FolderOptions(**options) for path, options in rows})

    def including(self, root: Path, options: FolderOptions) -> "Folders":
        earlier = self.options.get(root, FolderOptions())
        return Folders(self.options | {root: earlier.model_copy(update=options.given())})

    def save(self, connection: Connection, collection: int, root: Path) -> None:
        connection.execute(delete(folders).where(folders.c.collection == collection, folders.c.path == str(root)))
        row = {"collection": collection, "path": str(root), "options": self.options[root].given()}
        connection.execute(insert(folders), row)

    def above(self, file: Path) -> list[Path]:
        """The indexed paths that hold the file, outermost first."""
        return sorted(root for root in self.options if file.parts[: len(root.parts)] == root.parts)

    def restricted_within(self, root: Path) -> list[Path]:
        inner = (path for path in self.options if path != root and path.is_relative_to(root))
        return [path for path in inner if self.options[path].readers is not None]

    def base(self, file: Path) -> Path:
        """The folder from which the file's id is counted."""
        outermost = self.above(file)[0]
        return file.parent if outermost == file else outermost

    def inherited(self, origin: str | None) -> Inherited:
        readers = None
        for root in self.above(Path(origin)) if origin else ():
            if "readers" in self.options[root].model_fields_set:
                readers = self.options[root].readers
        return Inherited(readers)
