"""Keeps each user's memories, and finds them by meaning."""

import time
import uuid
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, and_, delete, insert, select, update

from corpora.document import storable
from groundwell import Principal
from groundwell.errors import ForbiddenError, InvalidInputError, NotFoundError, TooLargeError
from groundwell.storage.database import Database
from groundwell.storage.erasure import erase_turns, trim_turns
from groundwell.storage.tables import VECTOR, memories, memory_vectors, turn_memories, turns
from groundwell.text.language import language_of
from groundwell.text.terms import words
from inference.models import Models
from retrieval.channels.memory.succession import as_a_state, superseded

MAX_MEMORY = 1000
"""In characters."""
MAX_MEMORIES = 1000
_RIVALS = 5


class Memory(BaseModel, frozen=True):
    """One that is superseded is kept, and never used."""

    id: str
    text: str
    said_at: datetime
    superseded_by: str | None = None


class Memories:
    def __init__(self, database: Database, models: Models) -> None:
        self._database = database
        self._models = models

    def all(self, principal: Principal) -> list[Memory]:
        """The newest first."""
        with self._database.read() as connection:
            rows = connection.execute(select(memories).where(_of(principal)).order_by(memories.c.key.desc()))
            return [Memory.model_validate(row, from_attributes=True) for row in rows]

    def search(self, principal: Principal, query: str) -> list[tuple[Memory, float]]:
        """Those in force, each with its similarity, the closest first."""
        held = [each for each in self.all(principal) if not each.superseded_by]
        if not held:
            return []
        languages = {language_of(text) for text in (query, *(each.text for each in held))}
        encoder = self._models.reading(languages).encoder
        similar = self._vectors(principal, held, encoder) @ self._models.encoder(encoder).embed_query(query)
        return sorted(zip(held, similar.tolist(), strict=True), key=lambda each: -each[1])

    def write(self, principal: Principal, text: str) -> Memory:
        """Saying the same again changes nothing."""
        text = " ".join(storable(text).split())
        if len(text) > MAX_MEMORY:
            raise TooLargeError(f"A memory may be at most {MAX_MEMORY:,} characters.")
        if not words(text):
            raise InvalidInputError("There is nothing to remember in that.")
        rivals = [each for each, _ in self.search(principal, text)[:_RIVALS]]
        verifier = self._models.verifier({language_of(each) for each in (text, *(one.text for one in rivals))})
        gone = superseded(text, [each.text for each in rivals], verifier)
        row = {"id": uuid.uuid4().hex, "text": text, "said_at": time.time()}
        with self._database.write() as connection:
            held = connection.execute(select(memories).where(_of(principal))).all()
            if same := [each for each in held if not each.superseded_by and words(each.text) == words(text)]:
                return Memory.model_validate(same[0], from_attributes=True)
            if len(held) >= MAX_MEMORIES:
                raise TooLargeError(f"A user may have {MAX_MEMORIES:,} memories. Forget some first.")
            connection.execute(insert(memories), row | {"tenant": principal.tenant, "user": principal.user})
            replaced = [each.id for each, is_gone in zip(rivals, gone, strict=True) if is_gone]
            connection.execute(update(memories).where(memories.c.id.in_(replaced)).values(superseded_by=row["id"]))
        return Memory.model_validate(row)

    def forget(self, principal: Principal, memory_id: str | None = None) -> list[Memory]:
        """One, with those that it superseded, or all. The text of every turn that holds any of them goes too."""
        held = self.all(principal)
        gone = [each for each in held if memory_id in (None, each.id)]
        if memory_id and not gone:
            raise NotFoundError("There is no such memory.")
        for newer in gone if memory_id else ():
            gone += [each for each in held if each.superseded_by == newer.id]
        with self._database.write() as connection:
            erase_memories(connection, and_(_of(principal), memories.c.id.in_([each.id for each in gone])))
        self._database.scrub()
        return gone

    def _vectors(self, principal: Principal, held: Sequence[Memory], name: str) -> np.ndarray:
        """Each is embedded when it is first searched with an encoder."""
        encoder = self._models.encoder(name)
        own = and_(_of(principal), memory_vectors.c.fingerprint == encoder.fingerprint)
        stored = select(memories.c.id, memory_vectors.c.vector).join_from(memories, memory_vectors).where(own)
        with self._database.read() as connection:
            vectors = {row.id: row.vector for row in connection.execute(stored)}
        if new := [each for each in held if each.id not in vectors]:
            embedded = encoder.embed_passages([as_a_state(each.text) for each in new]).astype(VECTOR)
            vectors |= {each.id: vector.tobytes() for each, vector in zip(new, embedded, strict=True)}
            lacking = select(memories.c.key, memories.c.id).where(
                memories.c.id.in_([each.id for each in new]),
                memories.c.id.not_in(stored.with_only_columns(memories.c.id).correlate(None)),
            )
            with self._database.write() as connection:
                for key, memory_id in connection.execute(lacking).all():
                    row = {"memory": key, "fingerprint": encoder.fingerprint, "vector": vectors[memory_id]}
                    connection.execute(insert(memory_vectors), row)
        return np.stack([np.frombuffer(vectors[each.id], VECTOR) for each in held]).astype(np.float32)


def erase_memories(connection: Connection, which: ColumnElement[bool]) -> None:
    holding = select(turn_memories.c.turn).where(turn_memories.c.memory.in_(select(memories.c.id).where(which)))
    trim_turns(connection, turns.c.key.in_(holding.where(~turn_memories.c.cited)), lambda _: False)
    erase_turns(connection, turns.c.key.in_(holding.where(turn_memories.c.cited)))
    connection.execute(delete(memories).where(which))


def _of(principal: Principal) -> ColumnElement[bool]:
    if not principal.user:
        raise ForbiddenError("Memory belongs to a user, and this caller names none. Use a key made with --user.")
    return and_(memories.c.tenant == principal.tenant, memories.c.user == principal.user)
