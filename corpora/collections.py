"""Collections: named sets of documents within a tenant, each with its own encoder and indexes."""

import re
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, insert, select, update

from groundwell.errors import InvalidInputError, NotFoundError
from groundwell.storage.tables import chunks, collections

_FOREIGN_SHARE = 0.02
_BY_NAME = select(collections).where(
    collections.c.tenant == bindparam("tenant"), collections.c.name == bindparam("name")
)


@dataclass(frozen=True, slots=True)
class Collection:
    """`encoder_chosen` says that a user named the encoder. `fingerprint` is set once embedding has begun."""

    key: int
    tenant: str
    name: str
    uuid: str
    encoder: str | None
    encoder_chosen: bool
    fingerprint: str | None
    revision: int


def find_collection(connection: Connection, tenant: str, name: str) -> Collection:
    row = connection.execute(_BY_NAME, {"tenant": tenant, "name": _checked(name)}).first()
    if row is None:
        others = [each.name for each in all_collections(connection, tenant)]
        known = f"Use one of: {', '.join(others)}; or make" if others else "Make"
        raise NotFoundError(
            f"There is no collection named {name!r}. {known} it with `groundwell index FOLDER -c {name}`."
        )
    return Collection(*row)


def ensure_collection(connection: Connection, tenant: str, name: str) -> Collection:
    if connection.execute(_BY_NAME, {"tenant": tenant, "name": _checked(name)}).first() is None:
        row = {
            "tenant": tenant,
            "name": name,
            "uuid": uuid.uuid4().hex,
            "encoder_chosen": False,
            "revision": 0,
        }
        connection.execute(insert(collections), row)
    return find_collection(connection, tenant, name)


def all_collections(connection: Connection, tenant: str) -> list[Collection]:
    rows = connection.execute(select(collections).where(collections.c.tenant == tenant).order_by(collections.c.name))
    return [Collection(*row) for row in rows]


def every_collection(connection: Connection) -> list[Collection]:
    """Of all tenants."""
    tenants = connection.scalars(select(collections.c.tenant).distinct()).all()
    return [each for tenant in tenants for each in all_collections(connection, tenant)]


def languages_of(connection: Connection, collection: Collection) -> Counter[str]:
    """How many chunks each language has."""
    counts = select(chunks.c.language, func.count()).where(chunks.c.collection == collection.key)
    return Counter(dict(connection.execute(counts.group_by(chunks.c.language)).all()))


def main_languages(counts: Counter[str]) -> set[str]:
    """A few stray chunks, or ones whose language was mistaken, are no reason for a multilingual model."""
    mixed = counts.total() - counts["en"] >= _FOREIGN_SHARE * counts.total()
    return set(counts) if mixed else {"en"}


def languages_among(connection: Connection, collection: Collection, languages: Sequence[str]) -> list[str]:
    """Those that some chunk is in. Unlike counting, this takes no longer as the collection grows."""
    here = chunks.c.collection == collection.key
    held = connection.execute(select(*(exists().where(here, chunks.c.language == each) for each in languages))).one()
    return list(compress(languages, held))


def revise(connection: Connection, key: int, **values: Any) -> None:
    """Marks the collection as changed, so that searches drop what they have cached of it."""
    change = update(collections).where(collections.c.key == key)
    connection.execute(change.values(revision=collections.c.revision + 1, **values))


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise InvalidInputError("A collection's name is 1 to 64 letters, digits, dots, hyphens or underscores.")
    return name
