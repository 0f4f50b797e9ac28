"""A worker: it does steps from the queue, and mends what an outage or a lost replica has left undone."""

import asyncio
import logging
import signal

from app.cluster.queue import PostgresQueue
from app.logs import log_as
from app.service import Service
from corpora.collections import every_collection
from groundwell.errors import GroundwellError

_log = logging.getLogger("groundwell.jobs")


def run_worker(service: Service) -> None:
    log_as(service.settings.server.logs)
    asyncio.run(_work(service))


async def _work(service: Service) -> None:
    queue, cluster = service.tier.queue, service.settings.cluster
    assert isinstance(queue, PostgresQueue) and cluster  # noqa: PT018
    tasks = [asyncio.create_task(queue.work()), asyncio.create_task(_mend(service, cluster.upkeep_seconds))]
    ending = asyncio.Event()
    for each in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(each, ending.set)
    _log.info("Working")
    done, _ = await asyncio.wait([*tasks, asyncio.create_task(ending.wait())], return_when=asyncio.FIRST_COMPLETED)
    _log.info("Stopping")
    service.indexer.steps.stop()
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()


async def _mend(service: Service, seconds: float) -> None:
    """Any collection's indexes may be behind or lost. One that has changed may also have chunks with no vector."""
    seen: dict[int, int] = {}

    def mend() -> None:
        with service.database.read() as connection:
            every = every_collection(connection)
        for collection in every:
            try:
                service.indexer.searcher.indexes(collection).follow()
                is_changed = seen.get(collection.key) != collection.revision
                if is_changed and service.upkeep.now(collection.tenant, collection.name):
                    seen[collection.key] = collection.revision
            except GroundwellError as error:
                _log.warning("The upkeep of %s is put off. %s", collection.name, error)

    while True:
        try:
            await service.pool.run(mend)
        except Exception as error:
            _log.warning("Upkeep is put off. %s", error, exc_info=not isinstance(error, GroundwellError))
        await asyncio.sleep(seconds)
