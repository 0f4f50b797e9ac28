"""What is known of a model once it has been exported, or reached."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

Task = Literal["embed", "compare"]
"""A sentence encoder embeds one text; a cross-encoder compares two."""

Precision = Literal["int8", "int8-blocks", "float32", "reference"]
"""The fastest first."""

Input = str | tuple[str, str]


def fingerprint_of(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


class Manifest(BaseModel, frozen=True):
    """`fingerprint` identifies the weights and prefixes, whatever precision they are run at."""

    fingerprint: str
    precision: Precision = "reference"
    max_tokens: int
    query_prefix: str = ""
    passage_prefix: str = ""
    labels: tuple[str, ...] = ()
    refused: dict[str, str] = {}
    """Why each faster precision is not used."""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        return cls.model_validate_json((folder / "manifest.json").read_bytes())

    def write(self, folder: Path) -> None:
        (folder / "manifest.json").write_text(self.model_dump_json(indent=2), encoding="utf-8")
