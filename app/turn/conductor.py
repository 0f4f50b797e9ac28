"""Runs each turn to exactly one outcome, stores it, and lets it be stopped."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import select, update

from app.approvals import Approvals
from app.replies import Answer
from app.requests import AskRequest
from app.traces import Tracing
from app.turn.events import Event, Listener, RetractEvent, SentenceEvent, unheard
from app.turn.journal import Journal
from app.turn.outcome import Ended
from app.turn.parts import Parts
from app.turn.records import Records
from app.turn.run import run_turn
from app.turn.wording import Wording
from app.turn.world import World
from groundwell import Principal
from groundwell.errors import ConflictError, InvalidInputError, NotFoundError, StoppedError
from groundwell.pool import Pool
from groundwell.storage.database import Database
from groundwell.storage.tables import turns
from groundwell.tracing import Span, Trace, span


@dataclass(frozen=True, slots=True, eq=False)
class Running:
    marks: frozenset[str]
    work: asyncio.Task[Answer]
    stored: asyncio.Event = field(default_factory=asyncio.Event)


class Conductor:
    """`parts` is called for each turn, so that nothing of an LLM is built until one is asked."""

    def __init__(
        self,
        parts: Callable[[], Parts],
        database: Database,
        pool: Pool,
        records: Records,
        approvals: Approvals,
        tracing: Tracing,
        stop_elsewhere: Callable[[str], Awaitable[bool]],
    ) -> None:
        self._stop_elsewhere = stop_elsewhere
        self._parts = parts
        self._database = database
        self._pool = pool
        self._records = records
        self._approvals = approvals
        self._tracing = tracing
        self._running: set[Running] = set()

    async def ask(self, request: AskRequest, principal: Principal, trace: Trace, listener: Listener) -> Answer:
        return await self._conduct(request, World(self._parts(), principal, Journal()), trace, listener)

    async def decide(self, approval_id: str, approved: bool, principal: Principal) -> Answer:
        """Finishes the turn that waited. Its reply is only for the person who asked."""
        parts = self._parts()
        writer = parts.outside.drafter.writer if parts.outside and parts.outside.drafter else None
        turn = await self._pool.run(lambda: self._approvals.start(principal, approval_id, approved, writer))
        world = World(parts, turn.principal, turn.journal)
        try:
            answer = await self._conduct(turn.request, world, Trace(turn.trace_id), unheard)
        except StoppedError:
            raise
        except Exception:
            await self._pool.run(lambda: self._records.keep_progress(world))
            await self._pool.run(lambda: self._approvals.interrupt(approval_id))
            raise
        if await self._pool.run(lambda: self._approvals.finish(principal, approval_id)):
            return answer
        message = Wording(turn.request.question, turn.request.locale)("decided")
        return Answer(turn_id=answer.turn_id, trace_id=answer.trace_id, status="acknowledged", message=message)

    async def cancel(self, principal: Principal, trace_id: str) -> None:
        """The caller's own turns, or for an admin anyone's in the tenant. Returns once they are stored as stopped."""
        anyones = principal.role == "admin" or principal.operator

        def stop_those_suspended() -> None:
            meant = [turns.c.trace_id == trace_id, turns.c.tenant == principal.tenant]
            meant += [] if anyones else [turns.c.owner == principal.owner]
            stopping = update(turns).where(*meant, turns.c.outcome == "suspended")
            with self._database.write() as connection:
                if not connection.execute(stopping.values(outcome="stopped", status="stopped", reply=None)).rowcount:
                    if connection.scalar(select(turns.c.key).where(*meant).limit(1)):
                        raise ConflictError("That turn has already ended.")
                    raise NotFoundError("No turn has that trace id.")

        if not await self.stop(mark_of(principal.tenant, None if anyones else principal.owner, trace_id=trace_id)):
            await self._pool.run(stop_those_suspended)

    async def stop(self, mark: str) -> bool:
        """On every replica. Whether any was still to be stopped; those that were past that are waited for."""
        return any([await self.stop_here(mark), await self._stop_elsewhere(mark)])

    async def stop_here(self, mark: str) -> bool:
        meant = [each for each in self._running if mark in each.marks]
        stopped = [each.work.cancel() for each in meant]
        await asyncio.gather(*(each.stored.wait() for each in meant))
        return any(stopped)

    async def _conduct(self, request: AskRequest, world: World, trace: Trace, listener: Listener) -> Answer:
        standing = False

        def heard(event: Event) -> None:
            nonlocal standing
            standing = isinstance(event, SentenceEvent) or (standing and not isinstance(event, RetractEvent))
            listener(event)

        with trace.recording():
            work = asyncio.create_task(_traced(request, world, trace.trace_id, heard))
        self._running.add(running := Running(_marks(world.principal, trace.trace_id, request.session_id), work))
        # The outcome is stored even if the caller has gone.
        ending = asyncio.create_task(self._end(request, world, trace, running))
        try:
            return await asyncio.shield(ending)
        except asyncio.CancelledError:
            work.cancel()
            await asyncio.gather(asyncio.shield(ending), return_exceptions=True)
            raise
        except Exception:
            if standing:
                listener(RetractEvent())
            raise

    async def _end(self, request: AskRequest, world: World, trace: Trace, running: Running) -> Answer:
        async def store(ended: Ended) -> bool:
            stands = await self._pool.run(lambda: self._records.store(request, world, ended))
            self._tracing.export(trace.trace_id, ended.spans)
            return stands

        def spans(code: str | None = None) -> list[Span]:
            return trace.finished(code, content=self._tracing.keeps_content)

        try:
            reply = await running.work
            if await store(Ended(reply.outcome, reply, reply.error, spans(reply.error.code if reply.error else None))):
                return reply
        except asyncio.CancelledError:
            if world.opening:
                await store(Ended("stopped", None, None, spans()))
        except Exception as error:
            # A request that is refused before anything is done is no turn. One that is resumed stays suspended.
            refused = isinstance(error, InvalidInputError) and all(each.effect == "readOnly" for each in world.used)
            if world.opening and not refused and not world.is_resumed:
                failure = world.failure(error)
                await store(Ended("failed", None, failure, spans(failure.code)))
            raise
        finally:
            self._running.discard(running)
            running.stored.set()
        raise StoppedError("The turn was stopped, and is not in its session.")


def mark_of(tenant: str, owner: str | None, *, trace_id: str | None = None, session_id: str | None = None) -> str:
    """Names some running turns, and tells nothing of them. What is None may be any."""
    return hashlib.sha256(repr((tenant, owner, trace_id, session_id)).encode()).hexdigest()


def _marks(principal: Principal, trace_id: str, session_id: str | None) -> frozenset[str]:
    theirs = partial(mark_of, principal.tenant, principal.owner)
    anyones = mark_of(principal.tenant, None, trace_id=trace_id)
    return frozenset({theirs(), theirs(trace_id=trace_id), theirs(session_id=session_id), anyones})


async def _traced(request: AskRequest, world: World, trace_id: str, listener: Listener) -> Answer:
    with span("invoke_agent groundwell", "code", {"gen_ai.operation.name": "invoke_agent"}) as root:
        root.content["groundwell.question"] = request.question
        root.attributes |= {"gen_ai.conversation.id": request.session_id} if request.session_id else {}
        answer = await run_turn(request, world, trace_id, listener)
        root.attributes |= {"groundwell.turn.id": answer.turn_id, "groundwell.status": answer.status}
        root.attributes["groundwell.issues"] = sorted({each.code for report in world.reports for each in report.issues})
        root.error = answer.error.code if answer.error else None
    return answer
