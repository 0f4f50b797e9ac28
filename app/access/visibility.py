"""Which stored turns a principal may read. Each of these is a test on a row of `turns`."""

from sqlalchemy import ColumnElement, and_, exists, false, or_, true

from corpora.scope import Scope
from groundwell import Principal
from groundwell.storage.tables import documents, turn_readers, turn_sources, turns


def is_open_to(principal: Principal) -> ColumnElement[bool]:
    """Whether the principal may know of it: it is their own, or they oversee the tenant."""
    oversees = principal.operator or principal.role == "auditor"
    return and_(turns.c.tenant == principal.tenant, true() if oversees else turns.c.owner == principal.named_owner)


def is_withheld(principal: Principal) -> ColumnElement[bool]:
    """It is another's, or holds text that may not be read now."""
    forbidden = false() if principal.role == "auditor" else holds_forbidden_text(principal, deleted=False)
    return or_(~is_open_to(principal), forbidden)


def rests_on_forbidden_text(principal: Principal, *, deleted: bool = True) -> ColumnElement[bool]:
    """The same of its answer alone."""
    return holds_forbidden_text(principal, deleted=deleted, cited=True)


def holds_forbidden_text(principal: Principal, *, deleted: bool = True, cited: bool = False) -> ColumnElement[bool]:
    """With `deleted`, a document that is gone counts too, as it does for a prompt.

    Who may read restricted text that is gone or replaced is not known, so only an operator may.
    """
    held, used = [turn_sources.c.turn == turns.c.key], [turn_readers.c.turn == turns.c.key]
    held += [turn_sources.c.cited] * cited
    used += [turn_readers.c.cited] * cited
    same = documents.c.key == turn_sources.c.document
    gone = ~exists().where(same).correlate(turn_sources)
    if principal.operator:
        return exists().where(*held, gone).correlate(turns) if deleted else false()
    unchanged = or_(~turn_sources.c.restricted, documents.c.digest == turn_sources.c.digest)
    readable: ColumnElement[bool] = exists().where(same, unchanged, Scope(principal).admits()).correlate(turn_sources)
    readable = readable if deleted else or_(readable, and_(gone, ~turn_sources.c.restricted))
    mine = turn_readers.alias()
    same_tool = and_(mine.c.turn == turn_readers.c.turn, mine.c.tool == turn_readers.c.tool)
    usable = exists().where(same_tool, mine.c.reader.in_(sorted(principal.groups)))
    return or_(exists().where(*held, ~readable).correlate(turns), exists().where(*used, ~usable).correlate(turns))
