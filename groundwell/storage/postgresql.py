"""The cluster tier's database."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, create_engine, exc

from groundwell.errors import GroundwellError, InvalidInputError, OutageError, SettingsError, StorageError
from groundwell.storage.database import LOCK_WAIT_SECONDS, Database, TakenError

QUEUE_SCHEMA = "groundwell_queue"
_QUICK_TO_GIVE_UP = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
# With the server's own keepalives, a lost machine's locks are free within half a minute.
_SESSION = (
    f"-c search_path=public,{QUEUE_SCHEMA} -c jit=off -c plan_cache_mode=force_custom_plan "
    "-c tcp_keepalives_idle=15 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3"
)
_BEGIN_WRITING = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'; "
    f"SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s'"
)
_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_PAST_A_LIMIT = ("22001", "22003", "54000")
_PASSING = ("08", "25", "40", "42P01", "53", "55", "57", "58")
"""Both are SQLSTATEs, or their classes. A table of vectors may be replaced under a search."""
_log = logging.getLogger("groundwell.storage")


class PostgresDatabase(Database):
    """Writers take turns as they do on SQLite, so the same code holds, and the change log's keys commit in order."""

    def __init__(self, url: str) -> None:
        given = conninfo_to_dict(url)
        self.conninfo = make_conninfo(
            "", **_QUICK_TO_GIVE_UP | given | {"options": f"{_SESSION} {given.get('options', '')}"}
        )
        engine = create_engine(
            "postgresql+psycopg://",
            connect_args=conninfo_to_dict(self.conninfo) | {"autocommit": True, "client_encoding": "utf8"},
            max_overflow=-1,
            pool_size=10,
            pool_pre_ping=True,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=_as_json,
            json_deserializer=from_json,
        )
        super().__init__(engine, "The PostgreSQL database")
        with self.read() as connection:
            if connection.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
                raise SettingsError(f"{self.name} has to be created with ENCODING 'UTF8'.")
        self._migrate()

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def write(self, lane: str | None = None) -> AbstractContextManager[Connection]:
        shared = f"pg_advisory_xact_lock_shared({_number('write')}), pg_advisory_xact_lock({_number(f'lane {lane}')})"
        alone = f"pg_advisory_xact_lock({_number('write')})"
        return self._transaction(f"{_BEGIN_WRITING}; SELECT {alone if lane is None else shared}")

    def write_apart(self) -> AbstractContextManager[Connection]:
        """To what is derived from the records. It keeps no writer waiting."""
        return self._transaction("BEGIN ISOLATION LEVEL READ COMMITTED")

    @contextmanager
    def lock(self, name: str, *, wait: bool) -> Iterator[None]:
        """It is also lost with its connection, so work that it guards has to be safe to do twice."""
        with self._transaction("") as connection:
            take = f"SELECT {'true, pg' if wait else 'pg_try'}_advisory_lock({_number(name)})"
            if not connection.exec_driver_sql(take).scalar():
                raise TakenError(name)
            try:
                yield
            finally:
                with suppress(exc.DBAPIError):
                    connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")
                connection.rollback()

    def scrub(self) -> None:
        """Only the server's own vacuuming does that."""

    def _explained(self, error: exc.DBAPIError) -> GroundwellError | None:
        state, cause = getattr(error.orig, "sqlstate", None) or "", str(error.orig).partition("\n")[0]
        if state.startswith(_PAST_A_LIMIT):
            return InvalidInputError("A name is too long, or a number too large, for the database.")
        if state.startswith(_PASSING) or (not state and isinstance(error, exc.OperationalError)):
            return outage(cause)
        fix = (
            "Install pgvector, have a superuser run CREATE EXTENSION vector there, and let this role own the database."
        )
        return StorageError(f"{self.name} refuses: {cause}. {fix}") if state in ("42501", "0A000") else None


def outage(cause: object) -> OutageError:
    """The cause names hosts, so only the log gets it."""
    _log.warning("PostgreSQL: %s", cause)
    return OutageError("PostgreSQL is away, or cluster.postgresql is wrong. The log has the cause.")


def _number(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=7).digest())


def _as_json(value: object) -> str:
    """PostgreSQL would store a NUL, and then fail to read any field beside it."""
    text = to_json(value, inf_nan_mode="null").decode()
    return _NUL.sub("\\1\ufffd", text) if "\\u0000" in text else text
