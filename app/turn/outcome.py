"""How a turn has ended, as it is to be stored."""

from dataclasses import dataclass

from app.replies import Answer, Failure, TurnOutcome
from groundwell.tracing import Span


@dataclass(frozen=True, slots=True)
class Ended:
    """One that breaks its outcome's invariants cannot be built, and so is never stored."""

    outcome: TurnOutcome
    reply: Answer | None
    error: Failure | None
    spans: list[Span]

    def __post_init__(self) -> None:
        reply, error = self.reply, self.error
        holds = {
            "committed": reply and not reply.approval and not error,
            "suspended": reply and reply.approval and not error,
            "interrupted": reply and reply.answer and error,
            "stopped": not reply and not error,
            "failed": not reply and error,
        }
        if not holds[self.outcome] or (reply and (reply.outcome, reply.error) != (self.outcome, error)):
            raise ValueError(f"this is no turn that has {self.outcome}")

    @property
    def joins_its_session(self) -> bool:
        return self.outcome in ("committed", "interrupted")
