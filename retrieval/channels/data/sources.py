"""A declared query or HTTP source, as a read-only tool."""

import contextlib
import json
import unicodedata
from functools import cached_property
from typing import Any

from sqlalchemy import Engine

from groundwell import Call, Declaration, Evidence, Inquiry, Result, Tool
from groundwell.pool import Pool
from groundwell.tools import Arguments
from retrieval.channels.data.http_json import picked, send
from retrieval.channels.data.options import Parameter, SourceOptions
from retrieval.channels.data.rows import as_json, not_found
from retrieval.channels.data.sql import open_engine, select_rows

_CONNECTIONS = 8
_EXAMPLES = {"string": "0", "integer": 0, "number": 0, "boolean": False}


class Source(Tool):
    def __init__(self, name: str, options: SourceOptions) -> None:
        self._options = options
        # Threads of its own, so that a slow database holds up nothing else.
        self._pool = Pool(_CONNECTIONS, name)
        self.declaration = Declaration(
            name=name,
            effect="readOnly",
            trust=options.trust,
            parallel_safe=True,
            network=options.sql is None,
            required=options.required,
            **options.declared,
        )

    def calls_for(self, question: str) -> list[Call]:
        """One for each different match of the pattern. Full-width letters and digits count as plain ones."""
        pattern, parameters = self._options.pattern, self._options.parameters
        matches = pattern.finditer(unicodedata.normalize("NFKC", question)) if pattern else ()
        found = dict.fromkeys(tuple(match.groupdict().items()) for match in matches)
        return [
            Call(self.declaration.name, {name: _typed(parameters[name], text) for name, text in groups if text})
            for groups in found
        ]

    def suits(self, inquiry: Inquiry) -> bool:
        return self._options.can_bind(inquiry.principal)

    async def run(self, arguments: Arguments, inquiry: Inquiry) -> Result:
        found, most = await self._read(self._options.bound(arguments, inquiry.principal)), self._options.max_rows
        truncated = isinstance(found, list) and len(found) > most
        empty = found in (None, [], {})
        evidence = Evidence(
            channel="data",
            source=self.declaration.name,
            title=self._options.description,
            as_of=inquiry.now,
            text=not_found(arguments, inquiry.question) if empty else as_json(found[:most] if truncated else found),
            truncated=truncated,
        )
        return Result([evidence], exact=True)

    async def check(self) -> str:
        values = {name: _example(each) for name, each in self._options.parameters.items()}
        await self._read(values)
        return "its query runs" if self._options.sql else "it replies"

    def close(self) -> None:
        self._pool.close(wait=False)
        if "_engine" in vars(self):
            self._engine.dispose()

    async def _read(self, values: dict[str, Any]) -> Any:
        options = self._options
        if options.sql is None:
            return picked(options, (await send(options, values))[1])
        sql, most = options.sql, options.max_rows + 1
        return await self._pool.run(lambda: select_rows(self._engine, sql, values, most, options.timeout))

    @cached_property
    def _engine(self) -> Engine:
        return open_engine(self._options.url.get_secret_value(), self._options.timeout)


def _typed(parameter: Parameter, text: str) -> Any:
    """As typed in a question. What cannot be converted is left for the schema to refuse."""
    if listed := [each for each in parameter.enum or () if str(each).casefold() == text.casefold()]:
        return listed[0]
    with contextlib.suppress(ValueError):
        if parameter.type != "string":
            return int(text) if text.isdecimal() else json.loads(text.lower())
    return {"upper": text.upper(), "lower": text.lower(), None: text}[parameter.case]


def _example(parameter: Parameter) -> Any:
    given = (parameter.value, parameter.default, *(parameter.enum or ()), parameter.minimum, _EXAMPLES[parameter.type])
    return next(each for each in given if each is not None)
