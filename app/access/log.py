"""What auditors have read, and what admins have run."""

import time
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, insert, select

from groundwell import Principal
from groundwell.storage.database import Database
from groundwell.storage.tables import access_log


class Access(BaseModel, frozen=True, from_attributes=True):
    """`number` grows. `key_id` is null for a user who signed in."""

    number: int
    at: datetime
    user: str | None
    key_id: str | None
    role: str
    request: str


def note_access(database: Database, principal: Principal, request: str) -> None:
    """Before it is served, so that nothing is read unless it is on record."""
    who = {"tenant": principal.tenant, "user": principal.user, "key_id": principal.key, "role": principal.role}
    with database.write("access log") as connection:
        connection.execute(insert(access_log), who | {"at": time.time(), "request": request})


def accesses(connection: Connection, tenant: str, before: int | None, limit: int) -> list[Access]:
    """The newest first."""
    ours = select(access_log, access_log.c.key.label("number")).where(access_log.c.tenant == tenant)
    older = ours.where(access_log.c.key < before) if before else ours
    return list(map(Access.model_validate, connection.execute(older.order_by(access_log.c.key.desc()).limit(limit))))
