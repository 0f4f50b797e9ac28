"""What a streamed turn tells its listener before the result."""

from collections.abc import Callable
from typing import ClassVar, Literal

from pydantic import BaseModel

from audit.report import AuditReport, CheckedClaim
from groundwell import Evidence


class Event(BaseModel, frozen=True):
    name: ClassVar[str]


class StatusEvent(Event, frozen=True):
    name = "status"
    stage: Literal["gathered", "drafting", "calling"]
    attempt: int = 0


class EvidenceEvent(Event, frozen=True):
    name = "evidence"
    evidence: list[Evidence]


class SentenceEvent(Event, frozen=True):
    """The texts since the last retraction, put together, are the answer. The claims' offsets count in that."""

    name = "sentence"
    text: str
    claims: list[CheckedClaim]


class RetractEvent(Event, frozen=True):
    """Withdraws every sentence so far."""

    name = "retract"


class BegunEvent(Event, frozen=True):
    """The request has been accepted. It is not sent, but lets a server send its headers."""

    name = "begun"


Listener = Callable[[Event], None]


def unheard(_: Event) -> None:
    pass


def end_before(text: str, end: int, following: int) -> int:
    """Where a sentence ends, with the citations after it, and without the bullet of the one that follows."""
    line = text.rfind("\n", end, following)
    return len(text[: following if line < 0 else line].rstrip())


class Released:
    """The text that the listener has been given, and the audit that it passed."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.text = ""
        self.report: AuditReport | None = None

    def extend(self, text: str, report: AuditReport) -> None:
        """To all of `text`, a claim at a time."""
        if not text.startswith(self.text):
            self.retract()
        self.report = report
        new = [claim for claim in report.claims if claim.start >= len(self.text)]
        for claim, following in zip(new, [*new[1:], None], strict=False):
            end = len(text) if following is None else end_before(text, claim.end, following.start)
            self._listener(SentenceEvent(text=text[len(self.text) : end], claims=[claim]))
            self.text = text[:end]
        if self.text != text:
            self._listener(SentenceEvent(text=text[len(self.text) :], claims=[]))
            self.text = text

    def retract(self) -> None:
        if self.text:
            self._listener(RetractEvent())
            self.text, self.report = "", None
