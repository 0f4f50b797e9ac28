"""The memory channel."""

from collections.abc import Sequence
from dataclasses import replace

from groundwell import Call, Declaration, Evidence, Inquiry, Principal, Result, Tool, takes
from groundwell.errors import InvalidInputError, NotFoundError
from groundwell.pool import Pool
from groundwell.principal import EVERYONE
from groundwell.text.terms import content_terms, has_cjk
from groundwell.tools import Arguments, Effect
from retrieval.channels.memory import wishes
from retrieval.channels.memory.store import MAX_MEMORY, Memories, Memory
from retrieval.channels.options import ChannelOptions, Seconds

_RECALLED = 5
_BEARS_ON = 0.3
_IS_MEANT = 0.5


class MemoryOptions(ChannelOptions, frozen=True):
    """The timeout is long because the first memory may have to fetch and prepare a model."""

    timeout: Seconds = 600


class MemoryChannel:
    def __init__(self, options: MemoryOptions, memories: Memories, pool: Pool) -> None:
        self.tools = [kind(options, memories, pool) for kind in (_Get, _Write, _Forget)]

    def calls_for(self, inquiry: Inquiry) -> Sequence[Call]:
        message, settles = inquiry.question, not wishes.after_any_wish(inquiry.question)
        if fact := wishes.to_remember(message):
            wished = [Call("memory_write", {"fact": fact}, settles)]
        else:
            wished = [Call("memory_forget", {"fact": fact}, settles)] if (fact := wishes.to_forget(message)) else []
        return [*wished, Call("memory_get", {"query": message})]


class _MemoryTool(Tool):
    _describes: tuple[str, str, str, Effect]

    def __init__(self, options: MemoryOptions, memories: Memories, pool: Pool) -> None:
        self._memories = memories
        self._pool = pool
        name, description, parameter, effect = self._describes
        self.declaration = Declaration(
            name=name,
            description=description,
            parameters=takes(**{parameter: {"type": "string", "pattern": r"\S"}}),
            effect=effect,
            trust="localTrusted",
            parallel_safe=effect == "readOnly",
            private=effect == "readOnly",
            timeout=options.timeout,
            budget=50 * MAX_MEMORY,
            audience=EVERYONE,
        )

    def suits(self, inquiry: Inquiry) -> bool:
        return bool(inquiry.principal.user)


class _Get(_MemoryTool):
    _describes = "memory_get", "Recall what the user has said of themselves.", "query", "readOnly"

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        found = await self._pool.run(lambda: self._memories.search(inquiry.principal, arguments["query"]))
        if wishes.means_everything(arguments["query"]):
            return Result([_as_evidence(*each) for each in found], exact=True)
        return Result([_as_evidence(memory, score) for memory, score in found[:_RECALLED] if score >= _BEARS_ON])


class _Write(_MemoryTool):
    _describes = (
        "memory_write",
        "Remember a lasting fact that the user just stated of themselves.",
        "fact",
        "idempotent",
    )

    def suits(self, inquiry: Inquiry) -> bool:
        stated = wishes.to_remember(inquiry.question) or wishes.speaks_of_themselves(inquiry.question)
        return super().suits(inquiry) and bool(stated) and not wishes.to_forget(inquiry.question)

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """The argument only picks among the user's sentences. It is never stored itself."""
        if (said := wishes.as_the_user_said(arguments["fact"], inquiry.question)) is None:
            raise InvalidInputError("Only what the user has just said can be remembered.")
        return Result([_as_evidence(await self._pool.run(lambda: self._memories.write(inquiry.principal, said)))])


class _Forget(_MemoryTool):
    _describes = "memory_forget", "Erase what the user asks to have forgotten.", "fact", "idempotent"

    def suits(self, inquiry: Inquiry) -> bool:
        return super().suits(inquiry) and wishes.to_forget(inquiry.question) is not None

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """The user's own words choose what goes, whatever the argument says."""
        return await self._pool.run(lambda: self._forget(wishes.to_forget(inquiry.question) or "", inquiry.principal))

    def _forget(self, wish: str, principal: Principal) -> Result:
        if wishes.means_everything(wish):
            return _forgotten(self._memories.forget(principal))
        found, terms = self._memories.search(principal, wish), set(content_terms(wish))
        named = [memory for memory, _ in found if terms and terms <= set(content_terms(memory.text))]
        named = [each for each in named if terms == set(content_terms(each.text))] or named
        if len(named) == 1:
            return _forgotten(self._memories.forget(principal, named[0].id))
        # Erasing cannot be undone, so likeness alone only ever leads to a question.
        if near := (named or [memory for memory, score in found if score >= _IS_MEANT])[:_RECALLED]:
            asks = "请用原话说明要忘记哪一条：" if has_cjk(wish) else "Which should be forgotten? Repeat its words: "
            return Result(list(map(_as_evidence, near)), asks=asks + " ".join(f"“{each.text}”" for each in near))
        raise NotFoundError("没有这样的记忆。" if has_cjk(wish) else "Nothing like that is remembered.")


def _forgotten(memories: list[Memory]) -> Result:
    """Evidence without text still links the turn to each memory, so that the turn is stored without text too."""
    return Result([replace(_as_evidence(each), text="") for each in memories])


def _as_evidence(memory: Memory, score: float | None = None) -> Evidence:
    return Evidence(
        channel="memory", trust="user", source=memory.id, as_of=memory.said_at, text=memory.text, score=score
    )
