"""Checks a claim against the fields of records and tables that are true, false or null."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache, partial

from audit.dossier import Dossier
from audit.facts.outcome import Facts
from audit.report import Issue
from audit.statements import Statement
from groundwell.text.records import UNKNOWN, Field
from groundwell.text.segments import Span, truth_of
from groundwell.text.stems import stem
from groundwell.text.terms import STOP_WORDS, content_terms, has_cjk

_SAYS_ONLY_YES = frozenset(content_terms("allowed enabled available accepted supported included flag"))
_WORD = re.compile(r"[^\W_]+")
_SCOPE_END = re.compile(
    r"[;:，；]|\b(?:but|(?<!not, )however|although|though|while|whereas|yet|despite|only|instead|which|making|so)\b"
    r"|(?:,|\band\b)(?= (?:also |still )?(?:its?|they|the|there|this|is|are"
    r"|has|have|does|do|with|offers|provides|accepts|takes|allows)\b)"
    r"|, and(?= (?:\S+ ){1,2}is\b)",
    re.IGNORECASE,
)
_AFTER_A_NAME = re.compile(r"""^["'`]?:+""")
_CONTRAST = re.compile(r";|\b(?:but|although|while)\b")
_DENIED_BEFORE = re.compile(
    r"\b(?:not(?! only)|no|never|cannot|neither|nor|without|lack\w*|absence|rather than"
    r"|out of(?! \d))\b|n['’]t\b|\b(?:un|non-?|in)$|[不没无未缺]",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"\b(?:is|are|was|were|been)(?: \w+ly| also)?"
    r"(?: not|n['’]t| un\w+| disabled| off| false| absent)\b"
    r"|^ (?:does ?n[o'’]t|lacks|excludes)\b|^\W*(?:no|not|none|false)\b",
    re.I,
)
_NOT_KNOWN = re.compile(
    r"\b(?:information|specifie|(?<=not )mention|(?<=no )mention|mentioned\W*$|unknown|unclear"
    r"|(?<=not )(?:listed|indicated|stated|recorded)|details|nobody|whether|null)"
    r"|\bno \w+ (?:is|was) (?:listed|given|recorded)|未知|未[说注]明",
    re.I,
)


def check_flags(claim: str, evidence: Dossier, facts: Facts) -> None:
    """Prose in the evidence that names the same thing may be what the claim rests on, so then it is only doubted."""
    terms = set(content_terms(claim))
    closest, is_ambiguous = cache(partial(evidence.closest, claim, 1)), cache(partial(_is_ambiguous, terms, evidence))
    for rows in evidence.tables:
        for cells in _flags(rows, terms).values():
            field, row = cells[0]
            own = _own_words(field, row)
            if not (span := _named_at(claim, own)):
                continue
            scope_before = _SCOPE_END.split(claim[: span.start])[-1]
            scope_after = _SCOPE_END.split(_AFTER_A_NAME.sub("", claim[span.end :]))[0]
            if _NOT_KNOWN.search(_CONTRAST.split(claim[: span.start])[-1] + _CONTRAST.split(claim[span.end :])[0]):
                facts.hints["flags_agreed"] += field.value == UNKNOWN
                continue
            affirmed = not _DENIED_BEFORE.search(scope_before) and not _DENIED_AFTER.search(scope_after)
            if any(truth_of(each.value) == affirmed for each, _ in cells):
                facts.hints["flags_agreed"] += 1
            elif any(each.evidence is not row.evidence and each.table != row.table for each in closest()) or (
                is_ambiguous(tuple(own), field.parent, row.evidence.id)
            ):
                facts.hints["flags_doubted"] += 1
            elif field.value == UNKNOWN:
                message = f"The evidence leaves “{field.key}” empty."
                facts.refuse(
                    Issue(code="claimGroundingFailed", fact_kind="boolean", found=span.of(claim), message=message)
                )
            else:
                facts.mismatch(
                    "boolean", f"{field.key}: {str(affirmed).lower()}", f"{field.key}: {str(not affirmed).lower()}", row
                )


def _flags(rows: list[Statement], terms: set[str]) -> dict[str, list[tuple[Field, Statement]]]:
    """By name, from the rows that the claim is most about."""
    found = defaultdict(list)
    named = [len(terms.intersection(_identity(row))) for row in rows] if len(rows) > 1 else [0]
    most = max(named)
    for row in (row for row, count in zip(rows, named, strict=True) if count == most):
        for field in filter(_is_flag, row.fields):
            found[field.name].append((field, row))
    return found


def _identity(row: Statement) -> Iterator[str]:
    names = {term for field in row.fields for term in content_terms(field.name)}
    return (term for term in row.terms if term not in names and term != "not")


def _is_flag(field: Field) -> bool:
    return bool(field.key) and (field.value == UNKNOWN or truth_of(field.value) is not None)


def _own_words(field: Field, row: Statement) -> list[str]:
    """Without a prefix that several of the row's names share, as in "shipping_free" and "shipping_tracked"."""
    words = _WORD.findall(field.key.lower())
    words = words[1:] if len(words) > 1 and _prefixes(row)[words[0]] > 2 else words
    return [word for word in words if word not in STOP_WORDS and stem(word, "en") not in _SAYS_ONLY_YES] or words


@lru_cache(maxsize=8)
def _prefixes(row: Statement) -> Counter[str]:
    return Counter(each.key.lower().partition(" ")[0] for each in row.fields)


def _named_at(claim: str, words: list[str]) -> Span | None:
    """Where the name's words stand together, joined or apart: "take out", "takeout", "take-out"."""
    if has_cjk("".join(words)):
        found = re.search(re.escape("".join(words).removeprefix("是否").lstrip("有已")), claim)
        return Span(*found.span()) if found and found[0] else None
    wanted = {"".join(stem(word, "en") for word in words), stem("".join(words), "en")}
    spans = [each for each in _WORD.finditer(claim) if each[0].lower() not in STOP_WORDS]
    for at, first in enumerate(spans):
        for last in range(at, min(len(spans), at + len(words) + 1)):
            run = [each[0].lower() for each in spans[at : last + 1]]
            if {"".join(stem(word, "en") for word in run), stem("".join(run), "en")} & wanted:
                return Span(first.start(), spans[last].end())
    return None


def _is_ambiguous(terms: set[str], evidence: Dossier, own: tuple[str, ...], parent: str, source: int) -> bool:
    """The name may mean something else: prose or another cell has it, or it is "lot" and "parking" is not said."""
    wanted, lacks_parent = set(content_terms(" ".join(own))), terms.isdisjoint(content_terms(parent))
    if len("".join(own)) <= 3 and parent and lacks_parent:
        return True
    for statement in (each for each in evidence.all if each.evidence.id == source):
        if wanted <= statement.terms or "".join(own) in statement.terms:
            cells = " ".join(each.value for each in statement.fields)
            if not statement.table or (wanted <= set(content_terms(cells)) and lacks_parent):
                return True
    return False
