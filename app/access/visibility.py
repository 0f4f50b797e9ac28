"""Which stored turns a principal may read."""

from sqlalchemy import ColumnElement, and_, exists, false, or_

from corpora.scope import Scope
from groundwell import Principal
from groundwell.storage.tables import documents, turn_readers, turn_sources, turns


def is_withheld(principal: Principal) -> ColumnElement[bool]:
    """The test on a row of `turns`: it is another's, has been erased, or holds text that may not be read now."""
    theirs = false() if principal.operator else or_(turns.c.owner != principal.owner, holds_forbidden_text(principal))
    return or_(turns.c.tenant != principal.tenant, turns.c.reply.is_(None), theirs)


def holds_forbidden_text(principal: Principal) -> ColumnElement[bool]:
    """Who may read text that is gone, or restricted text that was replaced, is not known. Only an operator may."""
    if principal.operator:
        return false()
    unchanged = or_(~turn_sources.c.restricted, documents.c.digest == turn_sources.c.digest)
    readable = exists().where(documents.c.key == turn_sources.c.document, unchanged, Scope(principal).admits())
    mine = turn_readers.alias()
    same_tool = and_(mine.c.turn == turn_readers.c.turn, mine.c.tool == turn_readers.c.tool)
    usable = exists().where(same_tool, mine.c.reader.in_(sorted(principal.groups)))
    return or_(
        exists().where(turn_sources.c.turn == turns.c.key, ~readable),
        exists().where(turn_readers.c.turn == turns.c.key, ~usable),
    )
