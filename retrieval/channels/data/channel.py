"""The live data channel."""

import re
from collections.abc import Mapping, Sequence
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import field_validator

from corpora.document import Document
from corpora.readers.limits import Limits
from groundwell import Call, Declaration, Evidence, Inquiry, Result, Tool
from groundwell.errors import ToolError
from groundwell.pool import Pool
from groundwell.principal import EVERYONE
from groundwell.text.terms import has_cjk
from groundwell.tools import Arguments
from inference.models import Models
from retrieval.channels.data.options import SourceOptions
from retrieval.channels.data.rows import as_json
from retrieval.channels.data.sources import Source
from retrieval.channels.options import ChannelOptions
from retrieval.channels.passages import best_passages
from retrieval.channels.reading import read_files

MAX_DATA = 100_000
"""The characters of a request's `data`, as JSON."""
_PASSAGES = 3
_ASKS_THE_TIME = re.compile(
    r"\bwhat(?:'s| is)? (?:the |today's )?(?:current )?(?:time|date|day)(?: is it| is today)?"
    r"(?: (?:right )?now| today)?\W*$|现在几点|现在是什么时间|今天是?(?:几月)?(?:几号|星期几|周几)",
    re.IGNORECASE,
)


class DataOptions(ChannelOptions, frozen=True):
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError("is no time zone; write one such as Europe/Lisbon") from error


class DataChannel:
    def __init__(
        self, options: DataOptions, sources: Mapping[str, SourceOptions], pool: Pool, models: Models, limits: Limits
    ) -> None:
        self._sources = [Source(name, each) for name, each in sources.items()]
        self.tools = [
            _RequestData(),
            _ImageText(pool, limits),
            _Attachments(pool, models),
            _Clock(options.timezone),
            *self._sources,
        ]

    def calls_for(self, inquiry: Inquiry) -> Sequence[Call]:
        clock = [Call("current_time")] if _ASKS_THE_TIME.search(inquiry.question.replace("’", "'")) else []
        matched = (call for source in self._sources for call in source.calls_for(inquiry.query))
        return [*matched, *clock, Call("local_data_summary"), Call("image_text"), Call("attachment_search")]

    def close(self) -> None:
        for source in self._sources:
            source.close()


def _built_in(name: str, description: str, *, private: bool = True, timeout: float = 10) -> Declaration:
    return Declaration(
        name=name,
        description=description,
        effect="readOnly",
        trust="localTrusted",
        parallel_safe=True,
        private=private,
        timeout=timeout,
        budget=MAX_DATA,
        audience=EVERYONE,
    )


class _RequestData(Tool):
    declaration = _built_in("local_data_summary", "The facts that were sent with the question.")

    def suits(self, inquiry: Inquiry) -> bool:
        return inquiry.data not in (None, "", [], {})

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        """They are the company's only if a trusted backend sends them, or an operator who speaks for no user."""
        sender, data = inquiry.principal, inquiry.data
        evidence = Evidence(
            channel="data",
            trust="company" if sender.delegated or (sender.operator and not sender.user) else "user",
            source="request",
            as_of=inquiry.now,
            text=data if isinstance(data, str) else as_json(data),
        )
        return Result([evidence])


class _ImageText(Tool):
    declaration = _built_in("image_text", "The text in the question's images.", timeout=120)

    def __init__(self, pool: Pool, limits: Limits) -> None:
        self._pool = pool
        self._limits = limits

    def suits(self, inquiry: Inquiry) -> bool:
        return bool(inquiry.images)

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        readings = await self._pool.run(lambda: read_files([("a.png", each) for each in inquiry.images], self._limits))
        evidence, unread = [], []
        for number, reading in enumerate(readings, start=1):
            unread += [f"Image {number}: {problem}." for problem in reading.problems]
            evidence += [
                Evidence(channel="data", trust="user", source=f"image {number}", as_of=inquiry.now, text=each.text)
                for each in reading.documents
                if each.text.strip()
            ]
        if unread and not evidence:
            raise ToolError(" ".join(unread))
        return Result(evidence, notice=" ".join(unread) or None)


class _Attachments(Tool):
    declaration = _built_in("attachment_search", "What the session's attachments say on the question.", timeout=600)

    def __init__(self, pool: Pool, models: Models) -> None:
        self._pool = pool
        self._models = models

    def suits(self, inquiry: Inquiry) -> bool:
        return bool(inquiry.attachments)

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        attached = [
            (
                Evidence(channel="data", trust="user", source=name, text=""),
                Document(title=name, title_is_name=True, text=text),
            )
            for name, text in inquiry.attachments.items()
        ]
        return Result(await self._pool.run(lambda: best_passages(inquiry.query, attached, _PASSAGES, self._models)))


class _Clock(Tool):
    declaration = _built_in("current_time", "Today's date and the time now.", private=False)

    def __init__(self, timezone: str) -> None:
        self._zone = ZoneInfo(timezone)

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        now = inquiry.now.astimezone(self._zone)
        if has_cjk(inquiry.question):
            day = f"{now.year}年{now.month}月{now.day}日，星期{'一二三四五六日'[now.weekday()]}"
            text = f"今天是{day}。现在的时间是{now:%H:%M}（{now:%Z}）。"
        else:
            text = f"Today is {now:%A}, {now.day} {now:%B %Y}. The time now is {now:%H:%M %Z}."
        return Result([Evidence(channel="data", source="clock", as_of=inquiry.now, text=text)], exact=True)
