"""What the fronts can do with a stored turn."""

from app.archive import stored_turn
from app.replay.bundle import bundled
from app.replay.cases import Behaviour, RegressionCase, case_from
from app.replay.live import Script, rehearse
from app.replay.recording import Recording, check_release
from app.replay.replay import Divergence, Replay, ReplayReport
from app.service import Service
from groundwell import Principal


async def recording_of(service: Service, principal: Principal, turn_id: str) -> Recording:
    return await service.read(lambda connection: Recording.of_turn(connection, principal, turn_id))


async def replay(service: Service, recording: Recording) -> ReplayReport:
    return await Replay(recording).run(service.models, service.pool)


async def replay_live(service: Service, recording: Recording) -> ReplayReport:
    """It has diverged if its status, its calls or the words of its answer differ."""
    now = await rehearse(Script.of(recording), service.turn_parts)
    was, has = (Behaviour.of(each).model_dump() if each else {} for each in (recording.reply, now.result))
    differences = (
        Divergence(step="end", what=f"Its {name} differs.", recorded=was.get(name), replayed=has.get(name))
        for name in Behaviour.model_fields
        if was.get(name) != has.get(name)
    )
    first = next(differences, None)
    return ReplayReport(diverged=first is not None, divergence=first, result=now.result, error=now.error)


async def export(service: Service, principal: Principal, turn_id: str, included: list[str]) -> Recording:
    recording = await _released(service, principal, turn_id, included)
    return await bundled(recording, service.settings.replay.personal_data, service.models, service.pool)


async def promote(
    service: Service, principal: Principal, turn_id: str, included: list[str], tags: list[str], correction: str | None
) -> RegressionCase:
    recording = await _released(service, principal, turn_id, included)
    spans = await service.read(lambda connection: stored_turn(connection, principal, turn_id).spans)
    steps = [each["name"] for each in spans if not each["name"].startswith("invoke_agent")]
    return case_from(recording, steps, tags, correction, service.settings.replay.personal_data)


async def _released(service: Service, principal: Principal, turn_id: str, included: list[str]) -> Recording:
    recording = await recording_of(service, principal, turn_id)
    await service.read(lambda connection: check_release(connection, principal, turn_id, included))
    return recording
