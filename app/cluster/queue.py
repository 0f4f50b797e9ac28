"""The cluster's queue, on Procrastinate. It holds only the keys of steps, so it can be made anew at any time."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from procrastinate import App, PsycopgConnector, RetryStrategy, SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.schema import SchemaManager
from sqlalchemy import Connection, func, select, text

from app.jobs.steps import StoppingError, lock_of, send_all
from groundwell.errors import OutageError
from groundwell.storage.database import TakenError
from groundwell.storage.postgresql import QUEUE_SCHEMA, PostgresDatabase, outage
from groundwell.storage.tables import steps

_RETRY_SECONDS = 1
_log = logging.getLogger("groundwell.jobs")
logging.getLogger("procrastinate").setLevel(logging.CRITICAL)


class PostgresQueue:
    is_shared = True

    def __init__(self, database: PostgresDatabase, upkeep_seconds: float) -> None:
        self._database = database
        self._upkeep_seconds = upkeep_seconds
        self._app = App(connector=PsycopgConnector(conninfo=database.conninfo, min_size=1, max_size=4))
        self._sender = App(connector=SyncPsycopgConnector())
        self._app.task(name="step", retry=RetryStrategy(wait=_RETRY_SECONDS))(self._step)
        self._prepare()

    def serve(self, run: Callable[[int], None]) -> None:
        self._run = run

    def send(self, connection: Connection, keys: Sequence[int]) -> None:
        """They are sent if the transaction commits."""
        if keys:
            deferrer = self._sender.configure_task("step", connection=connection.connection.driver_connection)
            arguments: list[dict[str, Any]] = [{"key": key} for key in keys]
            try:
                deferrer.batch_defer(*arguments)
            except ConnectorException as error:
                raise outage(error) from error

    def close(self) -> None:
        """A worker's connections end with its work."""

    def load(self) -> tuple[int, int]:
        """The workers that are alive, and the steps that wait."""
        alive = text("SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - interval '30 s'")
        with self._database.read() as connection:
            workers = connection.execute(alive).scalar_one()
            return workers, connection.execute(select(func.count()).select_from(steps)).scalar_one()

    async def work(self) -> None:
        """Until cancelled. Procrastinate's worker stops when PostgreSQL goes away, and is started again."""
        while True:
            with suppress(ConnectorException, psycopg.OperationalError):
                async with self._app.open_async():
                    rescuing = asyncio.create_task(self._rescue())
                    try:
                        await self._app.run_worker_async(
                            install_signal_handlers=False,
                            delete_jobs="always",
                            fetch_job_polling_interval=_RETRY_SECONDS,
                        )
                    finally:
                        rescuing.cancel()
            if (task := asyncio.current_task()) and task.cancelling():
                return
            _log.warning("The queue in PostgreSQL is away. Trying again.")
            await asyncio.sleep(_RETRY_SECONDS)

    async def _rescue(self) -> None:
        """A step that is handed out but not locked has lost its worker, or that could not say how it ended."""
        manager = self._app.job_manager
        while True:
            await asyncio.sleep(self._upkeep_seconds)
            with suppress(ConnectorException, OutageError):  # Also when another worker was first.
                for job in await manager.list_jobs_async(status="doing"):
                    if await asyncio.to_thread(self._is_free, job.task_kwargs["key"]):
                        _log.info("Taking over a step that has no worker.")
                        await manager.retry_job(job)

    def _is_free(self, key: Any) -> bool:
        with suppress(TakenError), self._database.lock(lock_of(key), wait=False):
            return True
        return False

    def _step(self, key: int) -> None:
        try:
            self._run(key)
        except (TakenError, StoppingError):
            raise
        except Exception as error:
            _log.warning("A step will be tried again. %s", error, exc_info=not isinstance(error, OutageError))
            raise

    def _prepare(self) -> None:
        """Another version of Procrastinate has other tables."""
        tables = SchemaManager.get_schema()
        version = hashlib.sha256(tables.encode()).hexdigest()
        stored = text(f"SELECT obj_description(to_regnamespace('{QUEUE_SCHEMA}'), 'pg_namespace')")
        with self._database.read() as connection:
            if connection.scalar(stored) == version:
                return
        with self._database.write() as connection:
            if connection.scalar(stored) != version:
                connection.exec_driver_sql(
                    f"DROP SCHEMA IF EXISTS {QUEUE_SCHEMA} CASCADE; CREATE SCHEMA {QUEUE_SCHEMA}; "
                    f"COMMENT ON SCHEMA {QUEUE_SCHEMA} IS '{version}'; SET LOCAL search_path = {QUEUE_SCHEMA}, public"
                )
                connection.exec_driver_sql(tables.replace("%", "%%"))
                send_all(self, connection)
