import asyncio

from filelock import FileLock

from app.doctor import examine
from app.readiness import Readiness, running_servers
from app.service import Service
from app.settings import Settings
from groundwell.errors import ModelUnavailableError, StorageError


def test_a_server_goes_through_its_states_and_tries_again_after_a_failure(site):
    faults = [ModelUnavailableError("No model."), StorageError("No disk."), None]

    def warm_up():
        if fault := faults.pop(0):
            raise fault

    async def run():
        readiness, seen = Readiness(warm_up, site.service.pool, site.models, site.home), []
        readiness.start()
        seen.append(readiness.now().state)
        while seen[-1] != "ready":
            await asyncio.sleep(0.05)
            seen.append(readiness.now().state)
        readiness.stop()
        seen += [each.state for _, each in running_servers(site.home)]
        readiness.close()
        return list(dict.fromkeys(seen))

    assert asyncio.run(run()) == ["starting", "model_missing", "error", "ready", "stopping"]
    assert list(running_servers(site.home)) == []


def test_doctor_says_that_a_model_is_missing_or_coming(shop):
    service = Service(Settings(home=shop.home, models={"cache": shop.root / "empty"}))
    assert asyncio.run(examine(service)).state == "model_missing"
    with FileLock(f"{service.models.reranker(['en']).model._target}.lock"):
        assert asyncio.run(examine(service)).state == "downloading"
    service.close()
