"""Checks what a claim draws from the rows of a table: a cell, a total, a count or a ranking."""

import re
from collections import Counter, defaultdict
from functools import cache
from statistics import fmean

from audit.claims import Claim
from audit.dossier import Dossier
from audit.facts.arithmetic import MEAN, SUM, comes_to
from audit.facts.mentions import scales_in
from audit.facts.outcome import Facts
from audit.facts.value import Value
from audit.facts.values import values_in
from audit.report import Issue
from audit.statements import Statement
from groundwell.text.records import Field
from groundwell.text.segments import Span, truth_of
from groundwell.text.terms import content_terms, has_cjk, is_negated

_RANKING = re.compile(
    r"(?<!\bat )\b(?:(?P<top>most|(?:high|larg|bigg|great|long|heavi|dear)(?:est|er)|more)"
    r"|least|less|(?:low|small|few|short|light|cheap)(?:est|er))\b|(?:最|比\w{1,12}?)(?:(?P<zh_top>[高多大长贵])|[低少小短]|便宜)",
    re.IGNORECASE,
)
_COUNTS = re.compile(r"\bthere (?:are|is|were)\b|\b(?:number|count) of\b|\b(?:has|have|lists?)\b|有", re.IGNORECASE)
_OF_ALL_ROWS = re.compile(
    rf"{SUM}|{MEAN}|\b(?:none|no \w+ (?:\w+ )?(?:is|are|has|have|was|were)"
    r"|there (?:is|are) no|all|every|only|maximum|minimum)\b|没有|所有|唯一",
    re.IGNORECASE,
)

Cell = tuple[Statement, Field]


def check_tables(claim: Claim, evidence: Dossier, facts: Facts) -> None:
    if not evidence.tables:
        return
    text, terms = claim.statement, set(content_terms(claim.statement))
    closest = evidence.closest(text, 1)
    for rows in evidence.tables:
        if any(terms & row.terms for row in rows) or len(evidence.all) <= len(rows) + 1:
            named = [(row, field) for row in rows for field in row.fields if _is_named(field, terms)]
            drawn = _settle_aggregates(claim, rows, named, facts)
            if not _is_whole(rows):
                if drawn or (
                    _needs_every_row(claim, named)
                    and all(each in rows or not each.is_row for each in closest)
                    and not _is_stated(claim, closest)
                ):
                    message = "The evidence holds only some of the rows, so this cannot be drawn from it."
                    facts.refuse(Issue(code="incompleteEvidence", message=message), rows[:1])
            elif len(rows) > 1:
                _check_ranking(text, rows, named, facts)
            if not is_negated(text) and not _RANKING.search(text):
                _check_cells(named, facts)


def _is_named(field: Field, terms: set[str]) -> bool:
    """Figures are checked as values, and a yes or no as a flag."""
    own = set(content_terms(field.value))
    return (
        bool(own)
        and own <= terms
        and truth_of(field.value) is None
        and any(map(str.isalpha, field.value))
        and _amount(field) is None
    )


def _amount(field: Field) -> float | None:
    values = values_in(field.value) if any(map(str.isdecimal, field.value[:5])) else []
    return values[0].amount if len(values) == 1 and values[0].kind != "time" else None


def _columns(rows: list[Statement]) -> dict[str, dict[Statement, float]]:
    """The columns of figures, without a row of totals."""
    columns: dict[str, dict[Statement, float]] = defaultdict(dict)
    for row in (row for row in rows if not re.match(SUM, row.fields[0].value, re.IGNORECASE)):
        for field in row.fields:
            if (amount := _amount(field)) is not None:
                columns[field.name][row] = amount
    return columns


def _meant(columns: dict[str, dict[Statement, float]], text: str) -> dict[str, dict[Statement, float]]:
    """Those whose names have most of the claim's words. "Cheapest" is said of a price."""
    terms = set(content_terms(text + " price cost rate fee" * bool(re.search("(?i)cheap|expensive", text))))
    shared = {name: len(terms.intersection(content_terms(name))) for name in columns}
    most = max(shared.values(), default=0)
    return {name: column for name, column in columns.items() if shared[name] == most}


def _is_whole(rows: list[Statement]) -> bool:
    sources = {row.evidence.id: row.evidence for row in rows}.values()
    parts = sorted((each.rows for each in sources if each.rows), key=lambda part: part.first)
    reached = 0
    for part in parts:
        reached = max(reached, part.last) if part.first <= reached + 1 else reached
    return not any(each.truncated for each in sources) and all(reached >= part.total for part in parts)


def _needs_every_row(claim: Claim, named: list[Cell]) -> bool:
    ranks = _RANKING.search(claim.statement) and not re.search(r"\bthan\b|比", claim.statement)
    counts = re.match(r"(?i)there (?:are|were) (?:\d|\w+ \w+s\b)", claim.statement) and not named
    return bool(ranks or counts or _OF_ALL_ROWS.search(claim.statement))


def _is_stated(claim: Claim, closest: list[Statement]) -> bool:
    """The evidence itself has the word, as a row or column of totals does."""
    word = _OF_ALL_ROWS.search(claim.statement) or _RANKING.search(claim.statement)
    return bool(word) and any(word and word[0].lower() in each.text.lower() for each in closest)


def _settle_aggregates(claim: Claim, rows: list[Statement], named: list[Cell], facts: Facts) -> bool:
    """Whether the claim has a sum, mean or count of these rows: of all, or of those with a cell that it names."""
    text, found = claim.statement, False
    values = [each for each in claim.values if each.amount is not None and not each.weak and each.kind != "time"]
    if not values or len(rows) < 2:
        return False
    by_cell = defaultdict(list)
    for row, field in named:
        by_cell[field.name, field.value].append(row)
    groups = [*by_cell.values(), [row for row, _ in named]] if named else [rows]
    measured = cache(lambda: set(content_terms(" ".join(_columns(rows)))))
    results: list[float] = []
    for cue, function in ((SUM, sum), (MEAN, fmean)):
        for column in _meant(_columns(rows), text).values() if re.search(cue, text, re.IGNORECASE) else ():
            picked = [[column[row] for row in group if row in column] for group in groups]
            results += [
                function(each) * size
                for each in picked
                if len(each) > 1
                for size in (1, *scales_in(rows[0].evidence.text))
            ]
    counts = (
        [len(group) for group in groups if len(group) > 1]
        if _COUNTS.search(text) or re.search(SUM, text, re.IGNORECASE) or values[0].span.start == 0
        else []
    )
    for value in values:
        if value.amount == len(rows) and re.search(r"(?i)\b(?:the|all) $", text[: value.span.start][-5:]):
            facts.spellings[value.span] = "listed"
            found = True
        elif any(comes_to(value, each) for each in results) or (
            value.amount in counts and _counts_rows(value, text, measured())
        ):
            facts.spellings[value.span] = "一些" if has_cjk(text) else "some"
            facts.hints["values_derived"] += 1
            found = True
        elif (
            len(groups) == 2
            and len(groups[0]) > 1
            and value.amount in range(len(rows) + 1)
            and _counts_rows(value, text, measured())
            and not _is_in(value, rows)
            and _is_whole(rows)
            and not is_negated(text)
        ):
            facts.spellings[value.span] = value.text
            facts.mismatch("number", value.text, str(len(groups[0])), *groups[0][:3])
    return found


def _is_in(value: Value, rows: list[Statement]) -> bool:
    return any(value.agrees_with(each) for row in rows for each in row.values)


def _counts_rows(value: Value, text: str, measured: set[str]) -> bool:
    """ "2 sites" may be the rows, but "2 seats" is a figure if a column holds the seats."""
    counted = content_terms(text[value.span.end :])[:1]
    return value.kind == "number" and measured.isdisjoint(counted)


def _check_ranking(text: str, rows: list[Statement], named: list[Cell], facts: Facts) -> None:
    """ "Lyon has the most seats", or "more seats than Porto"."""
    word, subjects = _RANKING.search(text), list(dict.fromkeys(row for row, _ in named))
    if not word or is_negated(text) or len(subjects) != (2 if re.search(r"\bthan\b|比", text) else 1):
        return
    columns = _meant(_columns(rows), text)
    meant = list(columns)
    if len(meant) != 1 or not all(row in columns[meant[0]] for row in subjects):
        return
    column, label = columns[meant[0]], dict(reversed(named))
    subjects.sort(key=lambda row: text.casefold().find(label[row].value.casefold()))
    if len(subjects) == 1 and re.search(r"\b(?:with|that|among|without)\b", text):
        return  # It ranks only some of the rows.
    field = subjects if len(subjects) == 2 else list(column)
    best = (max if word["top"] or word["zh_top"] else min)(field, key=column.__getitem__)
    if column[best] == column[subjects[0]]:
        facts.hints["rankings_agreed"] += 1
        # The ranking is settled, and the rest of the claim is still to be checked.
        for each in filter(None, (word, re.search(r"\bthan\b", text))):
            facts.spellings[Span(*each.span())] = "like" if each is not word else "有" if has_cjk(text) else "listed"
    else:
        name = next((each.value for each in best.fields if each.name == label[subjects[0]].name), best.text)
        facts.mismatch("field", label[subjects[0]].value, name, best)


def _check_cells(named: list[Cell], facts: Facts) -> None:
    """A cell of another row, in a column where the claim does not give its own row's."""
    if not named:
        return
    counts = Counter(row for row, _ in named)
    subject, _ = min(named, key=lambda cell: (-counts[cell[0]], cell[0].fields.index(cell[1])))
    own = {field.name: field.value for row, field in named if row is subject}
    if any(own.get(field.name, field.value) != field.value for _, field in named):
        return  # It speaks of several rows.
    for row, field in named:
        expected = next((each.value for each in subject.fields if each.name == field.name), None)
        if counts[row] == 1 and field.name not in own and expected:
            facts.mismatch("field", field.value, expected, subject)
            return
