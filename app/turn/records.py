"""Stores a finished turn, linked to the documents whose text it holds."""

import time

from sqlalchemy import insert, select

from app.replies import Answer
from app.requests import AskRequest
from app.turn.journal import Journal
from audit.report import AuditReport
from groundwell import Principal
from groundwell.storage.database import Database
from groundwell.storage.tables import documents, turn_sources, turns


def commit_turn(
    database: Database,
    principal: Principal,
    request: AskRequest,
    journal: Journal,
    reports: list[AuditReport],
    answer: Answer,
) -> None:
    """One transaction. A rejected turn counts toward the source that it came closest to."""
    record = {
        "schema": "groundwell.turn.v1",
        "request": request.model_dump(mode="json", by_alias=True),
        "journal": journal.steps,
    }
    quoted = {each.evidence_id for claim in (answer.audit.claims if answer.audit else ()) for each in claim.citations}
    cited = [item for item in answer.evidence if item.id in quoted]
    used = cited or answer.evidence[: answer.status == "rejected"]
    outline = {
        "question": request.question,
        "attempts": answer.attempts,
        "codes": sorted({issue.code for report in reports for issue in report.issues}),
        "channels": sorted({item.channel for item in used}),
        "sources": sorted({item.source for item in used}),
    }
    row: dict[str, object] = {
        "id": answer.turn_id,
        "tenant": principal.tenant,
        "user": principal.user,
        "status": answer.status,
    }
    row |= {"asked_at": time.time(), "record": record, "outline": outline, "reply": answer.model_dump(mode="json")}
    sources = {(item.document_key, item.version): item in cited for item in (*answer.evidence, *cited)}
    with database.write() as connection:
        turn = connection.scalar(insert(turns).returning(turns.c.key), row)
        held = select(documents).where(documents.c.key.in_([key for key, _ in sources]))
        states = {
            (each.key, each.version): {"digest": each.digest, "restricted": each.restricted}
            for each in connection.execute(held)
        }
        links = [
            {"turn": turn, "document": key, "version": version, "cited": is_cited}
            | states.get((key, version), {"digest": "", "restricted": True})
            for (key, version), is_cited in sources.items()
        ]
        if links:
            connection.execute(insert(turn_sources), links)
