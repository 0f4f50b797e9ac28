"""One answer from the quotations of several channels. The company's word comes first, and the user's is marked."""

from collections.abc import Sequence
from dataclasses import replace

from app.quoting.quoter import Quoter
from audit.claims import escape_markers
from audit.dossier import Dossier
from audit.report import Citation
from audit.sources import covering
from audit.statements import Statement, statements_of
from groundwell import Evidence
from groundwell.text.parts import in_the_first_person, parts_of
from groundwell.text.records import records_in
from groundwell.text.segments import leads_in
from groundwell.text.terms import content_terms, has_cjk
from retrieval.channels.memory.succession import as_a_state

_TOLD = {
    "memory": ("You told me: ", "您告诉过我："),
    "request": ("The data you sent says: ", "您提供的数据显示："),
    "attachment": ("Your attachment says: ", "您的附件显示："),
}
_MOST_QUOTED = 50
"""Statements of one result."""


def quote_across(question: str, evidence: Sequence[Evidence], exact: Sequence[int], quoter: Quoter) -> str | None:
    """The `exact` evidence is quoted whole, and is all the answer unless more than one thing is asked."""
    whole, rest = ([item for item in evidence if (item.id in exact) == wanted] for wanted in (True, False))
    blocks = [_lines(item, _most_telling(item, question), question) for item in whole]
    for part in parts if len(parts := parts_of(question)) > 1 or not whole else ():
        found = _of_sources(part, rest, quoter)
        told = _of_the_user(part, rest, quoter) if found is None or in_the_first_person(part) else None
        blocks += filter(None, [found, told])
    return "\n\n".join(dict.fromkeys(filter(None, blocks))) or None


def quote_cited(citation: Citation, evidence: Sequence[Evidence], question: str) -> str:
    (item,) = (each for each in evidence if each.id == citation.evidence_id)
    cited = [each for each in statements_of(item) if each.span.start <= citation.start < each.span.end]
    return _lines(item, cited[:1], question)


def _of_sources(question: str, evidence: Sequence[Evidence], quoter: Quoter) -> str | None:
    live = [item for item in evidence if item.trust == "company" and item.channel == "data"]
    documents = [item for item in evidence if item.trust == "company" and item.channel != "data"]
    return (
        quoter.quote(question, list(map(_as_prose, live)))
        or _by_its_words(question, live)
        or quoter.quote(question, documents)
        or quoter.quote(question, [_as_prose(item) for item in evidence if item.trust == "external"])
    )


def _of_the_user(question: str, evidence: Sequence[Evidence], quoter: Quoter) -> str | None:
    told = [item for item in evidence if item.trust == "user"]
    passages = quoter.passages(question, list(map(_as_prose, told)))
    quoted = "\n\n".join(_attributed(item, text, question) for item, text in passages)
    return quoted or _by_its_words(question, [item for item in told if records_in(item.text)]) or _moved(question, told)


def _moved(question: str, told: Sequence[Evidence]) -> str | None:
    """ "Where do I live?" shares no word with "I moved to Paris"."""
    asked = set(content_terms(question))
    for item in told:
        if (
            item.channel == "memory"
            and asked
            and asked <= set(content_terms(as_a_state(item.text))) - set(content_terms(item.text))
        ):
            return _lines(item, list(statements_of(item)), question)
    return None


def _by_its_words(question: str, evidence: Sequence[Evidence]) -> str | None:
    """A cross-encoder makes little of a bare record, whose field names say plainly what it answers."""
    statement = covering(question, Dossier([each for item in evidence for each in statements_of(item)]))
    return _lines(statement.evidence, [statement], question) if statement else None


def _as_prose(evidence: Evidence) -> Evidence:
    """Records as the lines that the audit reads them as."""
    if not records_in(evidence.text):
        return evidence
    return replace(evidence, text=_listed(list(statements_of(evidence))))


def _most_telling(evidence: Evidence, question: str) -> list[Statement]:
    statements = [each for each in statements_of(evidence) if each.text]
    return statements if len(statements) <= _MOST_QUOTED else Dossier(statements).likeliest(question)[:_MOST_QUOTED]


def _lines(evidence: Evidence, statements: Sequence[Statement], question: str) -> str:
    if not statements:
        return ""
    return _attributed(evidence, f"{escape_markers(_listed(statements))} [{evidence.id}]", question)


def _listed(statements: Sequence[Statement]) -> str:
    said = [" ".join(each.split()) for each in dict.fromkeys(each.said for each in statements)]
    # A row that ends so would be read as a lead-in to what follows.
    said = [each + "." * leads_in(each) for each in said]
    is_list = len(said) > 1 and any(each.is_row for each in statements)
    return "\n".join(f"- {each}" for each in said) if is_list else " ".join(said)


def _attributed(evidence: Evidence, text: str, question: str) -> str:
    if evidence.trust != "user":
        return text
    kind = "memory" if evidence.channel == "memory" else "request" if evidence.source == "request" else "attachment"
    opening = _TOLD[kind][has_cjk(question)]
    return f"{opening.strip()}\n\n{text}" if "\n" in text or text.startswith("- ") else opening + text
