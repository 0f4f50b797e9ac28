"""Copies an embedded home's records, vectors included, into an empty cluster."""

from contextlib import closing

from sqlalchemy import Connection, func, insert, select, text

from app.jobs.steps import send_all
from app.readiness import running_servers
from app.service import Service
from groundwell.errors import ConflictError, NotFoundError
from groundwell.storage.sqlite import FILE, SqliteDatabase
from groundwell.storage.tables import job_bytes, schema, texts, turns

_ROWS_AT_ONCE = 5000
_LONG_ROWS_AT_ONCE = {job_bytes: 10, texts: 200, turns: 200}


def move_home(service: Service) -> int:
    """All or nothing, while the home's writers wait. Returns the number of rows."""
    home, moved = service.settings.home, 0
    if not (home / FILE).is_file():
        raise NotFoundError(f"There is nothing to move in {home}. Check GROUNDWELL_HOME.")
    if next(running_servers(home), None):
        raise ConflictError(f"A server is running on {home}. Stop it first, or what it goes on to store stays behind.")
    service.tier.check()
    with closing(SqliteDatabase(home)) as embedded, embedded.write() as source, service.database.write() as target:
        if not _is_empty(target):
            raise ConflictError(
                "The PostgreSQL database already holds Groundwell's records. Name an empty one; "
                "or, if a move stopped after copying, start a worker, which builds the indexes."
            )
        for table in schema.sorted_tables:
            for rows in (
                source.execute(select(table)).mappings().partitions(_LONG_ROWS_AT_ONCE.get(table, _ROWS_AT_ONCE))
            ):
                target.execute(insert(table), list(map(dict, rows)))
                moved += len(rows)
            # The next table's foreign keys are checked by plans that need this.
            target.exec_driver_sql(f'ANALYZE "{table.name}"')
        # Keys are never used again, not even those of deleted rows.
        for name, last in source.execute(text("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")):
            target.execute(select(func.setval(func.pg_get_serial_sequence(name, "key"), last)))
        send_all(service.tier.queue, target)
    return moved


def refuse_if_left_behind(service: Service) -> None:
    """The first record in the cluster would rule out a move."""
    if ((home := service.settings.home) / FILE).is_file():
        with service.database.read() as connection:
            if _is_empty(connection):
                raise ConflictError(
                    f"The cluster is empty, and {home} holds data. Take it along with `groundwell move`, "
                    "or set GROUNDWELL_HOME to another folder to begin without it."
                )


def _is_empty(connection: Connection) -> bool:
    return not any(connection.scalar(select(1).select_from(table).limit(1)) for table in schema.sorted_tables)
