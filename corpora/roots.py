"""From the paths that a user names to the real ones, and the options that each gets."""

import os
from collections.abc import Sequence
from pathlib import Path

from corpora.folders import FolderOptions, Folders
from corpora.scan import printable
from groundwell.errors import ConflictError, InvalidInputError, NotFoundError


def roots_of(paths: Sequence[Path], given: FolderOptions, known: Folders, *, prune: bool) -> dict[Path, FolderOptions]:
    """With `prune`, a path that was indexed may be gone."""
    roots = {}
    for path in map(Path.expanduser, paths):
        root, options = Path(os.path.realpath(path)), given
        if printable(root) != str(root):
            raise InvalidInputError(f"The path {str(root)!a} is not UTF-8. Rename it.")
        if not os.path.lexists(root) and not (prune and known.above(root)):
            raise NotFoundError(f"There is no file or folder {root}. Check the path.")
        if path.is_symlink():
            link = path.parent.resolve() / path.name
            roots[link], options = given, _handed_on(link, root, given, known)
        roots[root] = options
    return roots


def _handed_on(link: Path, root: Path, given: FolderOptions, known: Folders) -> FolderOptions:
    """A link remembers options too, and hands them to whichever folder it points at."""
    remembered = known.including(link, given).options[link].given()
    if remembered.get("readers") is None and not given.opens:
        remembered.pop("readers", None)  # Only `--public` given now opens a folder.
    handed, own = remembered.get("readers"), known.options.get(root, FolderOptions()).readers
    if "readers" not in given.given() and own is not None and handed not in (None, own):
        raise ConflictError(f"The link {link} and the folder {root} have different readers. Give --readers.")
    return FolderOptions.model_validate(remembered)
