"""API keys. Only their hashes are stored."""

import hashlib
import secrets
import time
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import bindparam, insert, select, update

from app.requests import Request
from groundwell.errors import ConflictError, NotFoundError
from groundwell.principal import Role
from groundwell.storage.database import Database
from groundwell.storage.tables import keys
from retrieval.channels.options import Groups

Label = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\s\x00-\x1f](?:[^\x00-\x1f]*[^\s\x00-\x1f])?$")]
_IN_USE = select(keys).where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))
_ANY = select(keys.c.key).limit(1)


class NewKey(Request, frozen=True):
    """The holder of a `delegate` key names the user and their groups in each request."""

    name: Label
    user: Label | None = None
    delegate: bool = False
    groups: Groups = ()
    role: Role = "reader"
    rate: int | None = Field(None, ge=1, le=10**9)

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.user and self.delegate:
            raise ValueError("a key is for one user or is a delegate, not both")
        return self


class Key(BaseModel, frozen=True, from_attributes=True):
    id: str
    name: str
    tenant: str
    user: str | None
    delegate: bool
    groups: tuple[str, ...]
    role: Role
    rate: int | None
    created_at: datetime
    revoked_at: datetime | None


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, tenant: str, wanted: NewKey) -> str:
        """The secret, which cannot be had again."""
        secret = f"gw_{secrets.token_hex(24)}"
        row = {"id": secrets.token_hex(6), "digest": _digest(secret), "tenant": tenant, "created_at": time.time()}
        taken = select(keys.c.key).where(
            keys.c.tenant == tenant, keys.c.name == wanted.name, keys.c.revoked_at.is_(None)
        )
        with self._database.write() as connection:
            if connection.scalar(taken):
                raise ConflictError(f"There is already a key named {wanted.name!r}. Revoke it, or choose another name.")
            connection.execute(insert(keys), row | wanted.model_dump())
        return secret

    def all(self, tenant: str | None) -> list[Key]:
        with self._database.read() as connection:
            rows = connection.execute(select(keys).order_by(keys.c.key))
            return [Key.model_validate(row) for row in rows if tenant in (None, row.tenant)]

    def revoke(self, tenant: str, name: str) -> None:
        """By its name or its id."""
        named = (keys.c.name == name) | (keys.c.id == name)
        revoking = update(keys).where(keys.c.tenant == tenant, named, keys.c.revoked_at.is_(None))
        with self._database.write() as connection:
            if not connection.execute(revoking.values(revoked_at=time.time())).rowcount:
                raise NotFoundError(f"The tenant {tenant} has no key {name!r} in use.")

    def find(self, secret: str) -> Key | None:
        with self._database.read() as connection:
            row = connection.execute(_IN_USE, {"digest": _digest(secret)}).first()
        return Key.model_validate(row) if row else None

    def exist(self) -> bool:
        """Revoked ones count."""
        with self._database.read() as connection:
            return connection.scalar(_ANY) is not None


def _digest(secret: str) -> bytes:
    """A key is random and long, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode()).digest()
