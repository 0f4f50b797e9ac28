"""Reads the options of `index` that a folder remembers."""

import json
from typing import Any

from pydantic import ValidationError

from corpora.document import Metadata, group_names, storable_metadata
from corpora.folders import FolderOptions
from groundwell.errors import InvalidInputError, explain


def folder_options(
    readers: list[str] | None,
    public: bool,
    include: list[str] | None,
    exclude: list[str] | None,
    metadata: list[str] | None,
    base_url: str | None,
) -> FolderOptions:
    """None stands for an option that was not given, which keeps what the folder remembers."""
    if public and readers is not None:
        raise InvalidInputError("Give --readers or --public, not both.")
    given: dict[str, Any] = {
        "readers": None if readers is None else group_names(",".join(readers)),
        "include": include,
        "exclude": exclude,
        "metadata": None if metadata is None else _metadata(metadata),
        "base_url": base_url,
    }
    try:
        return FolderOptions(
            **{name: value for name, value in given.items() if value is not None or (public and name == "readers")}
        )
    except ValidationError as error:
        raise InvalidInputError(f"{explain(error.errors())}.") from error


def _metadata(pairs: list[str]) -> Metadata:
    """Each is NAME=VALUE or a JSON object; an empty one sets nothing."""
    metadata = {}
    for pair in filter(None, pairs):
        try:
            metadata.update(storable_metadata(json.loads(pair) if pair.startswith("{") else dict([pair.split("=", 1)])))
        except ValueError as error:
            raise InvalidInputError(f"--metadata takes NAME=VALUE or a JSON object, not {pair!r}.") from error
    return metadata
