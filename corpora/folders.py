"""The options remembered for each indexed folder, and what they mean for a file below it."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BaseModel
from sqlalchemy import ColumnElement, Connection, insert, select, update

from corpora.document import Metadata
from groundwell.storage.tables import folders


@lru_cache(maxsize=64)
def _globs(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    """As in .gitignore, but blind to case, since `*.pdf` is meant to take in `A.PDF`."""
    return GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)


def _valid_globs(patterns: tuple[str, ...]) -> tuple[str, ...]:
    _globs(patterns)
    return tuple(filter(None, patterns))


def _valid_url(url: str) -> str:
    if url and not url.startswith(("http://", "https://")):
        raise ValueError("must begin with http:// or https://")
    return url


class FolderOptions(BaseModel, frozen=True):
    """Only options that were given count. `readers=None`, when given, opens the folder to everyone."""

    readers: list[str] | None = None
    include: Annotated[tuple[str, ...], AfterValidator(_valid_globs)] = ()
    exclude: Annotated[tuple[str, ...], AfterValidator(_valid_globs)] = ()
    metadata: Metadata = {}
    base_url: Annotated[str, AfterValidator(_valid_url)] = ""

    @property
    def opens(self) -> bool:
        return "readers" in self.model_fields_set and self.readers is None

    def given(self) -> dict[str, object]:
        return self.model_dump(exclude_unset=True)


@dataclass(frozen=True, slots=True)
class Inherited:
    """What a document takes from the folders above its file."""

    readers: list[str] | None = None
    metadata: Metadata = field(default_factory=dict)
    url: str | None = None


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
        options = self.options[root].given()
        if not connection.execute(update(folders).where(folder_is(collection, root)).values(options=options)).rowcount:
            connection.execute(insert(folders), {"collection": collection, "path": str(root), "options": options})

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

    def admits(self, path: Path, *, is_folder: bool) -> bool:
        """Whether the globs of every folder above it let it in. Only an exclusion keeps a folder out."""
        for root in self.above(path):
            options = self.options[root]
            if (options.include or options.exclude) and not (is_folder and root == path):
                name = _within(root, path).lower() + "/" * is_folder
                wanted = is_folder or not options.include or _globs(options.include).match_file(name)
                if not wanted or _globs(options.exclude).match_file(name):
                    return False
        return True

    def inherited(self, origin: str | None, name: str) -> Inherited:
        """`name` is a row's own id, which takes the place of the file's path in its URL."""
        readers = url = None
        metadata: Metadata = {}
        file = Path(origin or "")
        for root in self.above(file) if origin else ():
            options = self.options[root]
            if "readers" in options.model_fields_set:
                readers = options.readers
            if options.base_url:
                url = f"{options.base_url.rstrip('/')}/{quote(name or _within(root, file))}"
            metadata |= options.metadata
        return Inherited(readers, metadata, url)


def folder_is(collection: int, root: Path) -> ColumnElement[bool]:
    return (folders.c.collection == collection) & (folders.c.path == str(root))


def _within(root: Path, path: Path) -> str:
    return "/".join(path.parts[len(root.parts) :]) or path.name
