"""What a request may see. This is the one place where access is decided."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from sqlalchemy import ColumnElement, Connection, and_, exists, func, or_, select, true
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from corpora.validity import SUPERSEDES
from groundwell import Principal
from groundwell.storage.tables import chunks, collections, documents, labels, readers

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
Scalar = bool | float | str
_Wanted = Annotated[Scalar, AfterValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
"""True is held as text, as labels hold it. It would otherwise equal 1, and the two would share a cached scope."""


class Condition(BaseModel, frozen=True, extra="forbid"):
    """All parts must hold for one value. Numbers compare as numbers; text, and so ISO dates, as text."""

    any_of: tuple[_Wanted, ...] | None = Field(None, alias="in", max_length=1000)
    gt: float | str | None = None
    gte: float | str | None = None
    lt: float | str | None = None
    lte: float | str | None = None


def _as_condition(value: Any) -> Any:
    if value is None:
        raise ValueError("is null; give a value, or leave the name out")
    if isinstance(value, dict | Condition):
        return value
    return {"in": value if isinstance(value, list) else [value]}


Filter = Annotated[Mapping[str, Annotated[Condition, BeforeValidator(_as_condition)]], Field(max_length=50)]


class _Unindexed(FunctionElement[str]):
    """For a test of one document's labels. SQLite would otherwise scan all labels of that name for each document."""

    type = labels.c.name.type
    inherit_cache = True


@compiles(_Unindexed)
def _written(element: _Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return "+" * (compiler.dialect.name == "sqlite") + compiler.process(element.clauses, **options)


def label_of(value: Scalar) -> tuple[str | None, float | None]:
    """A metadata value as the text and the number that filters compare. Exports often give a number as text."""
    if isinstance(value, bool):
        return str(value).lower(), None
    if isinstance(value, str):
        return value, float(value) if _PLAIN_NUMBER.fullmatch(value) else None
    return None, float(value)


@dataclass(frozen=True, slots=True)
class Scope:
    """The documents that a principal may read and a filter keeps, and that are in force on `day` if one is given.

    Hashable, so what follows can be cached.
    """

    principal: Principal
    conditions: tuple[tuple[str, Condition], ...] = ()
    day: date | None = None

    @classmethod
    def of(cls, principal: Principal, conditions: Filter | None = None, day: date | None = None) -> "Scope":
        # Only what decides access, so that the members of a group share what is cached.
        reader = Principal(principal.tenant, groups=principal.groups, operator=principal.operator)
        return cls(reader, tuple(sorted((conditions or {}).items())), day)

    def admits(self) -> ColumnElement[bool]:
        """The test on a row of `documents`."""
        in_tenant = exists().where(
            collections.c.key == documents.c.collection, collections.c.tenant == self.principal.tenant
        )
        matches = (
            exists().where(labels.c.document == documents.c.key, _Unindexed(labels.c.name) == name, _meets(condition))
            for name, condition in self.conditions
        )
        return and_(
            in_tenant,
            or_(~documents.c.restricted, self._is_reader()),
            *matches,
            *([in_force(self.day)] if self.day else []),
        )

    def chunk_keys(self, connection: Connection, collection: int) -> NDArray[np.int64] | None:
        """The chunks in scope, or None if that is all of them."""
        here = documents.c.collection == collection
        hidden: ColumnElement[bool] = exists().where(here, documents.c.restricted, ~self._is_reader())
        if self.day:
            dated = labels.c.name.in_(("effective_from", "expires", SUPERSEDES))
            hidden = or_(hidden, exists().where(dated, labels.c.document == documents.c.key, here))
        if not self.conditions and not connection.scalar(select(hidden)):
            return None
        # Adds nothing to the test, but lets the database start from the few documents that have the label.
        labelled = (
            documents.c.key.in_(select(labels.c.document).where(labels.c.name == name, _meets(condition)))
            for name, condition in self.conditions[:1]
        )
        return self._chunk_keys(connection, here, *labelled)

    def admitted(self, connection: Connection, keys: Sequence[int]) -> NDArray[np.int64]:
        """Those of these chunks that exist and are in scope."""
        return self._chunk_keys(connection, chunks.c.key.in_(keys))

    def _chunk_keys(self, connection: Connection, *tests: ColumnElement[bool]) -> NDArray[np.int64]:
        keys = select(chunks.c.key).join(documents).where(*tests, self.admits())
        return np.fromiter(connection.scalars(keys), dtype=np.int64)

    def _is_reader(self) -> ColumnElement[bool]:
        listed = exists().where(readers.c.document == documents.c.key)
        if self.principal.operator:
            return listed
        return listed.where(readers.c.reader.in_(sorted(self.principal.groups)))


def in_force(day: date) -> ColumnElement[bool]:
    """The test on a row of `documents`. One stays superseded when its successor expires."""
    successor, names, dates = documents.alias(), labels.alias(), labels.alias()

    def has(document: ColumnElement[int], name: str, operator: str) -> ColumnElement[bool]:
        """The name is hidden from both planners, which would otherwise scan every document's date for each one."""
        compares = dates.c.text.bool_op(operator)(day.isoformat())
        return (
            exists()
            .where(dates.c.document == document, dates.c.name.concat("") == name, compares)
            .correlate_except(dates)
        )

    superseded = (
        exists()
        .where(
            names.c.name == SUPERSEDES,
            names.c.text == documents.c.id,
            successor.c.key == names.c.document,
            successor.c.collection == documents.c.collection,
            successor.c.key != documents.c.key,
            ~has(successor.c.key, "effective_from", ">"),
        )
        .correlate_except(successor, names)
    )
    return ~or_(has(documents.c.key, "effective_from", ">"), has(documents.c.key, "expires", "<"), superseded)


def _meets(condition: Condition) -> ColumnElement[bool]:
    """The test on a row of `labels`."""

    def compare(operator: str, value: Scalar) -> ColumnElement[bool]:
        text, number = label_of(value)
        if text and operator in ("<=", ">") and _DAY.fullmatch(text):
            text += "~"  # After every time of that day.
        as_text, as_number = labels.c.text.bool_op(operator), labels.c.number.bool_op(operator)
        if text is None or number is None:
            return as_number(number) if text is None else as_text(text)
        return or_(as_number(number), and_(labels.c.number.is_(None), as_text(text)))

    bounds = {">": condition.gt, ">=": condition.gte, "<": condition.lt, "<=": condition.lte}
    tests = [compare(operator, bound) for operator, bound in bounds.items() if bound is not None]
    if condition.any_of is not None:
        wanted = [label_of(value) for value in condition.any_of]
        texts = labels.c.text.in_([text for text, _ in wanted if text is not None])
        numbers = labels.c.number.in_([number for _, number in wanted if number is not None])
        days = [text for text, _ in wanted if text and _DAY.fullmatch(text)]
        tests.append(or_(texts, numbers, *([func.substr(labels.c.text, 1, 10).in_(days)] if days else [])))
    return and_(true(), *tests)
