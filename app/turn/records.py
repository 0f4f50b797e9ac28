"""Stores a finished turn, linked to the documents whose text it holds."""

import time

from sqlalchemy import insert

from app.replies import Answer
from app.requests import AskRequest
from app.turn.journal import Journal
from groundwell import Principal
from groundwell.storage.database import Database
from groundwell.storage.tables import turn_sources, turns


def commit_turn(
    database: Database, principal: Principal, request: AskRequest, journal: Journal, answer: Answer
) -> None:
    """One transaction. The answer is not stored apart, since the request and the journal give it again."""
    record = {
        "schema": "groundwell.turn.v1",
        "request": request.model_dump(mode="json", by_alias=True),
        "journal": journal.steps,
    }
    row = {"id": answer.turn_id, "tenant": principal.tenant, "user": principal.user, "status": answer.status}
    sources = {(item.document_key, item.version) for item in answer.evidence}
    with database.write() as connection:
        turn = connection.scalar(
            insert(turns).returning(turns.c.key), row | {"asked_at": time.time(), "record": record}
        )
        if sources:
            links = [{"turn": turn, "document": document, "version": version} for document, version in sources]
            connection.execute(insert(turn_sources), links)
