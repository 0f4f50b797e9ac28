"""All that it takes to run a turn again."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, select

from app.archive import stored_turn
from app.replies import Answer, Failure, TurnOutcome
from app.requests import AskRequest
from app.turn.records import PRINCIPAL
from groundwell import Principal
from groundwell.errors import ForbiddenError, InvalidInputError, NotFoundError, explain
from groundwell.storage.tables import documents, templates, turn_memories, turn_readers, turn_sources
from inference.prompts import Sources


class Record(BaseModel, frozen=True):
    request: dict[str, Any]
    principal: dict[str, Any]
    journal: dict[str, Any]
    inputs: dict[str, str]
    judged: dict[str, list[str | None]]


class Recording(BaseModel, frozen=True, serialize_by_alias=True):
    """As a file, a bundle. Masking has changed what the steps in `as_recorded` would give, so they are not run."""

    schema_: Literal["groundwell.bundle.v1"] = Field("groundwell.bundle.v1", alias="schema")
    record: Record
    templates: Sources
    outcome: TurnOutcome
    reply: Answer | None
    error: Failure | None
    as_recorded: list[str] = []

    @property
    def request(self) -> AskRequest:
        return AskRequest.of(**self.record.request)

    @property
    def principal(self) -> Principal:
        return PRINCIPAL.validate_python(self.record.principal)

    @classmethod
    def of_turn(cls, connection: Connection, principal: Principal, turn_id: str) -> Self:
        row = stored_turn(connection, principal, turn_id)
        if row.withheld:
            raise ForbiddenError("That turn holds text that you may not read now.")
        if row.record is None:
            raise NotFoundError("That turn's record has been erased, or held a document or memory that has.")
        version = row.record["journal"]["open"]["setup"]["prompts"]
        sources = connection.scalar(select(templates.c.sources).where(templates.c.version == version))
        return cls(record=row.record, templates=sources, outcome=row.outcome, reply=row.reply, error=row.error)

    @classmethod
    def of_file(cls, file: Path) -> Self:
        try:
            return cls.model_validate_json(file.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise InvalidInputError(f"Cannot read {file} as UTF-8 text. Check the path.") from error
        except ValidationError as error:
            raise InvalidInputError(f"{file} is no bundle: {explain(error.errors()[:3])}.") from error


def check_release(connection: Connection, principal: Principal, turn_id: str, included: list[str]) -> None:
    """A turn leaves the home only if each restricted source in it is named, since a draft may reword any of them."""
    row = stored_turn(connection, principal, turn_id)
    now = select(documents.c.restricted).where(documents.c.key == turn_sources.c.document).scalar_subquery()
    restricted = select(turn_sources.c.name).where(turn_sources.c.turn == row.key, turn_sources.c.restricted | now)
    names = {
        *connection.scalars(restricted),
        *connection.scalars(select(turn_readers.c.tool).where(turn_readers.c.turn == row.key)),
    }
    names |= {"memory"} if connection.scalar(select(1).where(turn_memories.c.turn == row.key).limit(1)) else set()
    names |= row.record["journal"].get("recall", {}).get("attachments", {}).keys() if row.record else set()
    if unnamed := sorted(names - {*included, None}):
        raise ForbiddenError(
            f"That turn holds restricted evidence. To release it, name each with --include: {', '.join(unnamed)}."
        )
