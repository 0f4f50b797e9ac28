"""The memory channel."""

from collections.abc import Sequence
from dataclasses import replace

from groundwell import Call, Declaration, Evidence, Inquiry, Principal, Result, Tool, takes
from groundwell.errors import InvalidInputError, NotFoundError
from groundwell.pool import Pool
from groundwell.principal import EVERYONE
from groundwell.text.terms import content_terms, has_cjk, words
from groundwell.tools import Arguments, Effect
from retrieval.channels.memory import wishes
from retrieval.channels.memory.store import MAX_MEMORY, Memories, Memory
from retrieval.channels.memory.succession import as_a_state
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
        recall = Call("memory_get", {"query": inquiry.query}, wishes.asks_for_everything(inquiry.question))
        if wish := wishes.wish_in(inquiry.question):
            return [
                Call("memory_forget" if wish.to_forget else "memory_write", {"fact": wish.words}, not wish.rest),
                recall,
            ]
        return [recall]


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
        if wishes.asks_for_everything(arguments["query"]):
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
        return super().suits(inquiry) and bool(wishes.statements_of_oneself(inquiry.question))

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """The argument only picks among the user's sentences. It is never stored itself."""
        if (said := wishes.as_the_user_said(arguments["fact"], inquiry.question)) is None:
            raise InvalidInputError("Only what the user has just said can be remembered.")
        return Result([_as_evidence(await self._pool.run(lambda: self._memories.write(inquiry.principal, said)))])


class _Forget(_MemoryTool):
    _describes = "memory_forget", "Erase what the user asks to have forgotten.", "fact", "idempotent"

    def suits(self, inquiry: Inquiry) -> bool:
        wish = wishes.wish_in(inquiry.question)
        return super().suits(inquiry) and wish is not None and wish.to_forget

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """The user's own words choose what goes, whatever the argument says."""
        wish = wishes.wish_in(inquiry.question)
        assert wish
        return await self._pool.run(lambda: self._forget(wish.words, inquiry.principal))

    def _forget(self, wish: str, principal: Principal) -> Result:
        if (topic := wishes.all_that_is_about(wish)) == "":
            return _forgotten(self._memories.forget(principal))
        named = _named(topic or wish, self._memories.all(principal), closest=topic is None)
        if len(named) == 1 or (named and topic):
            return _forgotten([gone for each in named for gone in self._memories.forget(principal, each.id)])
        found = self._memories.search(principal, wish)
        # Erasing cannot be undone, so likeness alone only ever leads to a question.
        if near := (named or [memory for memory, score in found if score >= _IS_MEANT])[:_RECALLED]:
            asks = "请用原话说明要忘记哪一条：" if has_cjk(wish) else "Which should be forgotten? Repeat its words: "
            return Result(list(map(_as_evidence, near)), asks=asks + " ".join(f"“{each.text}”" for each in near))
        raise NotFoundError("没有这样的记忆。" if has_cjk(wish) else "Nothing like that is remembered.")


def _named(wish: str, held: list[Memory], *, closest: bool) -> list[Memory]:
    """Those that have all its words, without any that goes along with its successor."""
    terms, phrase = set(content_terms(as_a_state(wish))), f" {' '.join(words(wish))} "
    named = [each for each in held if terms and terms <= set(content_terms(f"{each.text} {as_a_state(each.text)}"))]
    if closest:
        named = [each for each in named if phrase in f" {' '.join(words(as_a_state(each.text)))} "] or named
    successors, ids = {each.id: each.superseded_by for each in held}, {each.id for each in named}

    def has_a_named_successor(memory_id: str) -> bool:
        following = successors.get(memory_id)
        return following is not None and (following in ids or has_a_named_successor(following))

    return [each for each in named if not has_a_named_successor(each.id)]


def _forgotten(memories: list[Memory]) -> Result:
    """Evidence without text still links the turn to each memory, so that the turn is stored without text too."""
    return Result([replace(_as_evidence(each), text="") for each in memories])


def _as_evidence(memory: Memory, score: float | None = None) -> Evidence:
    return Evidence(
        channel="memory", trust="user", source=memory.id, as_of=memory.said_at, text=memory.text, score=score
    )
