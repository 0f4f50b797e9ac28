"""Runs a declared query, read-only and within its time."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, exc, make_url, text

from groundwell.errors import SettingsError, SourceUnavailableError, ToolError
from groundwell.pool import when_abandoned

_READ_ONLY = {
    "postgresql": ["SET TRANSACTION READ ONLY", "SET LOCAL statement_timeout = {ms}"],
    "mysql": ["START TRANSACTION READ ONLY"],
    "mariadb": ["START TRANSACTION READ ONLY"],
    "oracle": ["SET TRANSACTION READ ONLY"],
}
"""SQLite's file is opened read-only. On any database, the transaction is rolled back."""
_STEPS_BETWEEN_LOOKS = 10_000


def open_engine(url: str, seconds: float) -> Engine:
    """Connects only when it is used."""
    try:
        address, options = make_url(url), {}
        if address.get_backend_name() == "sqlite":
            file = Path(address.database or "").expanduser().absolute()
            address = address.set(database=file.as_uri(), query={"mode": "ro", "uri": "true"})
        elif address.get_backend_name() == "postgresql" and address.get_driver_name().startswith("psycopg"):
            options = {"connect_timeout": math.ceil(seconds)}
        return create_engine(address, connect_args=options, pool_pre_ping=True, hide_parameters=True)
    except (exc.ArgumentError, ValueError) as error:
        raise SettingsError("Its url is no SQLAlchemy URL, such as sqlite:///orders.db.") from error
    except ImportError as error:
        raise SettingsError(f"Its database's driver is not installed: {error.name}.") from error


def select_rows(engine: Engine, sql: str, values: dict[str, Any], most: int, seconds: float) -> list[dict[str, Any]]:
    """The database's own words go only into the error's cause, since they name hosts, users and tables."""
    try:
        connection = engine.connect()
    except exc.SQLAlchemyError as error:
        raise SourceUnavailableError("Its database cannot be reached.") from error
    try:
        with connection, _interruptible(connection):
            _restrain(connection, seconds)
            with connection.execute(text(sql), values, execution_options={"stream_results": True}) as result:
                names = list(result.keys())
                if len(set(names)) < len(names):
                    raise ToolError("Two of its columns have one name. Tell them apart with AS.")
                return [dict(zip(names, row, strict=True)) for row in result.fetchmany(most)]
    except (exc.SQLAlchemyError, OverflowError) as error:
        raise ToolError("Its query failed.") from error


@contextmanager
def _interruptible(connection: Connection) -> Iterator[None]:
    """Only until the connection goes back to its pool, where another query may take it."""
    driver, lock = connection.connection.driver_connection, threading.Lock()
    ways = [getattr(driver, name) for name in ("interrupt", "cancel") if hasattr(driver, name)]

    def interrupt() -> None:
        with lock, suppress(Exception):
            for way in ways[:1]:
                way()

    when_abandoned(lambda: threading.Thread(target=interrupt, daemon=True).start())
    try:
        yield
    finally:
        with lock:
            ways.clear()


def _restrain(connection: Connection, seconds: float) -> None:
    for statement in _READ_ONLY.get(connection.dialect.name, ()):
        connection.exec_driver_sql(statement.format(ms=math.ceil(seconds * 1000)))
    if connection.dialect.name == "sqlite" and (driver := connection.connection.driver_connection):
        deadline = time.monotonic() + seconds
        driver.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_LOOKS)
