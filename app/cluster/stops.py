"""Stops turns on other replicas: a notice to all of them, and a reply from each."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from psycopg import AsyncConnection, OperationalError

from app.tier import Stop
from groundwell.storage.postgresql import outage

_CHANNEL = "groundwell_stops"
_REPLIES_WITHIN_SECONDS = 5
_RECONNECT_SECONDS = 0.5
_CALL = """SELECT pg_notify(%(channel)s, %(notice)s), count(*) FROM pg_stat_activity
WHERE datname = current_database() AND application_name = %(channel)s"""


async def call(conninfo: str, mark: str) -> bool:
    """Whether any replica stopped a turn. One that does not reply in time is taken to be dead, with its turns."""
    replies = f"groundwell_{secrets.token_hex(8)}"
    try:
        async with await AsyncConnection.connect(conninfo, autocommit=True) as connection:
            await connection.execute(f"LISTEN {replies}")
            sent = await connection.execute(_CALL, {"channel": _CHANNEL, "notice": f"{replies} {mark}"})
            if not (hearers := (await sent.fetchall())[0][1]):
                return False
            heard = connection.notifies(timeout=_REPLIES_WITHIN_SECONDS, stop_after=hearers)
            return "True" in [each.payload async for each in heard]
    except OperationalError as error:
        raise outage(error) from error


@asynccontextmanager
async def hearing(conninfo: str, stop_here: Stop) -> AsyncIterator[None]:
    task = asyncio.create_task(_hear(conninfo, stop_here))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def _hear(conninfo: str, stop_here: Stop) -> None:
    async def answer(notice: str) -> None:
        replies, _, mark = notice.partition(" ")
        stopped = await stop_here(mark)
        with suppress(OperationalError):
            async with await AsyncConnection.connect(conninfo, autocommit=True) as connection:
                await connection.execute("SELECT pg_notify(%s, %s)", [replies, str(stopped)])

    async with asyncio.TaskGroup() as answers:
        while True:
            with suppress(OperationalError):
                async with await AsyncConnection.connect(conninfo, autocommit=True) as connection:
                    await connection.execute(f"LISTEN {_CHANNEL}; SET application_name = {_CHANNEL}")
                    async for notice in connection.notifies():
                        answers.create_task(answer(notice.payload))
            await asyncio.sleep(_RECONNECT_SECONDS)
