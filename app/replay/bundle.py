"""A recording that may leave the home."""

import re
from collections.abc import Sequence

from app.replay.masking import masked
from app.replay.recording import Record, Recording
from app.replay.replay import Replay
from groundwell.errors import InvalidInputError
from groundwell.pool import Pool
from inference.models import Models


async def bundled(recording: Recording, patterns: Sequence[re.Pattern[str]], models: Models, pool: Pool) -> Recording:
    """Masked, and then replayed once, since the hashes of its prompts have changed with their text."""
    plain = recording.model_dump(mode="json")
    plain["record"]["request"].pop("images", None)
    if (hidden := masked(plain, patterns)) == plain:
        return Recording.model_validate(plain)
    recording = Recording.model_validate(hidden)
    report = await (replay := Replay(recording, adopts=True)).run(models, pool)
    if report.divergence:
        raise InvalidInputError(
            f"Masked, the turn takes another course at {report.divergence.step}. Narrow replay.personal_data."
        )
    record = Record(**recording.record.model_dump() | replay.dump())
    reply = report.result if recording.reply else None
    return recording.model_copy(update={"record": record, "reply": reply, "as_recorded": report.as_recorded})
