"""Audits a draft while it is being written, and releases each sentence once it has passed."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from app.turn.drafter import Drafter
from app.turn.drafting import continued, declines, whole_sentences
from app.turn.events import Released
from audit.auditor import Audit
from audit.case import Case
from audit.report import AuditReport
from inference.chat import Message, Offer, Reply

_MAY_YET_BE_MET = ("missingFactReference", "conflictingEvidence")
"""A later sentence may bring the citation or the other source's value, so these hold text back and stop nothing."""
_LONGEST_MARKER = 16
_MAY_END = re.compile(r"[.!?。！？\n>\]】]")


@dataclass(frozen=True, slots=True)
class Attempt:
    """`draft` is the whole text, as far as it got. It has no `report` if the model declined or called tools.

    `kept` is its beginning that has been released and still stands, which the next attempt goes on from.
    """

    draft: Reply
    report: AuditReport | None
    kept: str = ""


class Gate:
    """One attempt. `case` has everything but the answer."""

    def __init__(self, drafter: Drafter, audit: Audit, case: Case, released: Released, offer: Offer) -> None:
        self._offer = offer
        self._drafter = drafter
        self._audit = audit
        self._case = case
        self._released = released
        self._opening = released.text
        self._written = Reply("")
        self._more = asyncio.Event()

    async def run(self, messages: Sequence[Message]) -> Attempt:
        writing = asyncio.create_task(self._write(messages))
        writing.add_done_callback(lambda _: self._more.set())
        try:
            if failure := await self._follow(writing):
                return failure
            await writing
        finally:
            writing.cancel()
            await asyncio.gather(writing, return_exceptions=True)
        return await self._finish(self._drafter.finished(self._written))

    async def _write(self, messages: Sequence[Message]) -> None:
        async with aclosing(self._drafter.stream(messages, self._offer)) as pieces:
            async for piece in pieces:
                self._written = replace(piece, text=self._written.text + piece.text)
                self._more.set()

    async def _follow(self, writing: asyncio.Task[None]) -> Attempt | None:
        checked, seen = self._opening, 0
        while await self._more.wait() and not writing.done():
            self._more.clear()
            arrived, seen = self._written.text[max(0, seen - _LONGEST_MARKER) :], len(self._written.text)
            if not _MAY_END.search(arrived):
                continue
            ready = whole_sentences(continued(self._opening, self._drafter.so_far(self._written.text)))
            if (
                ready == checked
                or len(ready) <= len(self._opening)
                or declines(Reply(ready.removeprefix(self._opening)))
            ):
                continue
            report = await self._audit.check(replace(self._case, answer=(checked := ready), unfinished=True))
            if any(each.severity == "error" and each.code not in _MAY_YET_BE_MET for each in report.issues):
                # A model that may call tools is heard out, since this may only be what it says before a call.
                return None if self._offer.tools else self._failed(Reply(ready), report)
            if report.passed and report.claims and report.claims[-1].verdict == "grounded":
                self._released.extend(ready, report)
        return None

    async def _finish(self, reply: Reply) -> Attempt:
        """A model that has nothing to add to what was released has finished its answer."""
        if reply.calls or (declines(reply) and not self._opening):
            self._released.retract()
            return Attempt(reply, None)
        draft = Reply(self._opening) if declines(reply) else Reply(continued(self._opening, reply.text), reply.cut_off)
        report = await self._audit.check(replace(self._case, answer=draft.text, cut_off=draft.cut_off))
        if not report.passed:
            return self._failed(draft, report)
        self._released.extend(draft.text, report)
        return Attempt(draft, report)

    def _failed(self, draft: Reply, report: AuditReport) -> Attempt:
        """What was released stands, unless the fault lies in it."""
        kept = self._released.text
        faulted = (
            report.claims[each.claim] for each in report.issues if each.severity == "error" and each.claim is not None
        )
        if not draft.text.startswith(kept) or any(claim.start < len(kept) for claim in faulted):
            self._released.retract()
        return Attempt(draft, report, self._released.text)
