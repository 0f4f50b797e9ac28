"""Takes the text out of stored turns. What reports count by stays."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from groundwell.storage.tables import turns


def erased(outline: dict[str, Any]) -> dict[str, Any]:
    """The columns of a turn that has no text."""
    return {"outline": outline | {"question": "", "sources": []}, "reply": None, "record": None}


def erase_turns(connection: Connection, which: ColumnElement[bool]) -> None:
    """Call `Database.scrub` after the transaction."""
    holding = select(turns.c.key, turns.c.outline).where(which, turns.c.record.is_not(None))
    for key, outline in connection.execute(holding).all():
        connection.execute(update(turns).where(turns.c.key == key).values(erased(outline)))
