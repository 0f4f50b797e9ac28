"""Each issue code, with the nearest case that must not raise it."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import pytest

from app.turn.drafting import declines
from audit.report import FactKind, IssueCode
from groundwell.errors import TooLargeError
from groundwell.evidence import Rows
from inference.chat import Reply
from tests.audit.conftest import POLICY, TABLE, codes

NOW = datetime(2027, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("evidence", "inside", "outside", "expected"),
    [
        (
            "Operating humidity is 20% to 80%.",
            "It can operate at 50% humidity.",
            "It can operate at 95% humidity.",
            "20% to 80%",
        ),
        ("The shelf holds up to 40 kg.", "The shelf can hold 25 kg.", "The shelf can hold 70 kg.", "up to 40 kg"),
        (
            "Drivers must be at least 21 years old.",
            "A driver can be 25 years old.",
            "A driver can be 19 years old.",
            "at least 21 years",
        ),
    ],
)
def test_a_value_outside_a_range_or_bound(audit, evidence, inside, outside, expected):
    assert audit(inside, evidence).passed
    assert [(each.code, each.expected) for each in audit(outside, evidence).issues] == [("numericOutOfRange", expected)]


@pytest.mark.parametrize(
    ("evidence", "right", "wrong", "kind"),
    [
        (
            "Headcount grew from 200 to 230.",
            "Headcount grew by 30, or 15%.",
            "Headcount grew by 30, or 25%.",
            "percentage",
        ),
        ("The fee is 1.234,50 €.", "The fee is €1,234.50.", "The fee is €1,243.50.", "money"),
        ("The oven runs at 356 °F.", "The oven runs at 180 °C.", "The oven runs at 200 °C.", "quantity"),
        ("Use version 2.10 of the agent.", "Use v2.10 of the agent.", "Use v2.1 of the agent.", "version"),
        ("The lease ends on 2027-01-12.", "The lease ends in 10 days.", "The lease ends in 12 days.", "duration"),
        (
            "Open Mon-Fri 9:00-17:00 and Sat 10:00-13:00.",
            "It is open on Saturday from 10 am to 1 pm.",
            "It is open on Saturday from 9 am to 5 pm.",
            "time",
        ),
        ('{"sku": "KB-19", "in_stock": false}', "KB-19 is out of stock.", "KB-19 is in stock.", "boolean"),
        (TABLE, "Lyon has the most seats.", "Porto has the most seats.", "field"),
        (TABLE, "The sites have 125 seats in total.", "The sites have 130 seats in total.", "number"),
        (
            "| Name | Desk |\n|---|---|\n| Ada | Oslo |\n| Ben | Rome |",
            "Ada's desk is in Oslo.",
            "Ada's desk is in Rome.",
            "field",
        ),
    ],
)
def test_a_typed_fact(audit, evidence, right, wrong, kind):
    assert audit(right, evidence, now=NOW).passed
    assert {(each.code, each.fact_kind) for each in audit(wrong, evidence, now=NOW).issues} == {
        ("exactValueMismatch", kind)
    }


@pytest.mark.parametrize("claim", ["The cafe has wifi.", "The cafe has no wifi."])
def test_null_supports_neither_a_yes_nor_a_no(audit, claim):
    (issue,) = audit(claim, '{"type": "cafe", "wifi": null}').issues
    assert (issue.code, issue.fact_kind) == ("claimGroundingFailed", "boolean")


def test_a_record_is_quoted_by_its_own_fields(audit):
    records = json.dumps([{"sku": "A7", "qty": 4}, {"sku": "B2", "qty": 19}])
    (citation,) = audit("The quantity of B2 is 19.", records).claims[0].citations
    assert citation.quote == records[citation.start : citation.end] == '"sku": "B2", "qty": 19'


@pytest.mark.parametrize("part", [{"rows": Rows(1, 2, 40)}, {"truncated": True}])
@pytest.mark.parametrize(
    "claim",
    ["The sites have 125 seats in total.", "Lyon has the most seats.", "There are 2 sites.", "No site has 100 seats."],
)
def test_nothing_about_all_rows_is_drawn_from_some(audit, part, claim):
    assert "incompleteEvidence" in codes(audit(claim, {"text": TABLE} | part))
    assert "incompleteEvidence" not in codes(audit(claim, TABLE))
    assert audit("Porto has 45 seats.", {"text": TABLE} | part).passed


def test_the_parts_of_a_table_make_a_whole(audit):
    header, rule, *rows = TABLE.split("\n")
    parts = [
        {"text": f"{header}\n{rule}\n{row}", "source": "sites", "rows": Rows(at, at, 2)}
        for at, row in enumerate(rows, 1)
    ]
    assert audit("The sites have 125 seats in total.", *parts).passed


@pytest.mark.parametrize(
    ("answer", "broken"),
    [
        ('{"office": "Lyon"', True),
        ('```json\n{"office": Lyon}\n```', True),
        ("```\nRefunds are issued within 14 days.", True),
        ("Refunds are issued within 14 days and", True),
        ("Refunds are issued within 14 days [1", True),
        ("Refunds are issued within 14 days", False),
        ('{"head_office": "Lyon"}', False),
    ],
)
def test_an_answer_that_is_not_whole(audit, answer, broken):
    assert ("structurallyIncomplete" in codes(audit(answer))) == broken


def test_sources_that_disagree_must_both_be_given(audit):
    sources = ("Refunds are issued within 14 days.", "Refunds are paid out within 30 days.")
    (issue,) = audit("Refunds are issued within 14 days [1].", *sources).issues
    assert (issue.code, issue.found, issue.expected) == ("conflictingEvidence", "14 days", "30 days")
    assert audit(f"{sources[0]} [1] {sources[1]} [2]", *sources).passed


@pytest.mark.parametrize(
    "sources",
    [
        ("Standard delivery takes 5 days.", "Express delivery takes 2 days."),
        (
            {"text": "Standard delivery takes 5 days.", "title": "Spain"},
            {"text": "Standard delivery takes 9 days.", "title": "Peru"},
        ),
        ("Standard delivery takes 5 days.", {"text": "Standard delivery takes 9 days.", "trust": "user"}),
    ],
)
def test_sources_about_other_things_or_of_less_standing_do_not_conflict(audit, sources):
    assert audit("Standard delivery takes 5 days.", *sources, question="How long is delivery in Spain?").issues == []


def test_evidence_past_its_age_is_a_warning(audit):
    dated = {"text": POLICY, "as_of": datetime(2026, 12, 1, tzinfo=UTC)}
    report = audit("The head office is in Lyon.", dated | {"max_age_days": 30}, now=NOW)
    assert report.passed
    assert [(each.code, each.severity, each.found) for each in report.issues] == [
        ("staleEvidence", "warning", "32 days")
    ]
    assert audit("The head office is in Lyon.", dated | {"max_age_days": 60}, now=NOW).issues == []


def test_live_data_that_answers_the_question_must_be_used(audit):
    order = {"text": '{"order": "A-17", "status": "shipped"}', "channel": "data"}
    asked = {"question": "What is the status of order A-17?"}
    assert codes(audit("Refunds are issued within 14 days.", POLICY, order, **asked)) == ["missingGroundingFact"]
    assert audit("Order A-17 has shipped.", POLICY, order, **asked).passed
    assert audit("Refunds are issued within 14 days.", POLICY, order | {"trust": "user"}, **asked).passed
    assert audit("Refunds are issued within 14 days.", POLICY, order, question="How long do refunds take?").passed


def test_a_claim_must_rest_on_something_that_is_cited(audit):
    answer, evidence = "The gym is upstairs [1]. The pool is heated.", ("The gym is upstairs.", "The pool is heated.")
    (issue,) = audit(answer, *evidence, must_cite=True).issues
    assert (issue.code, issue.claim, issue.expected) == ("missingFactReference", 1, "[2]")
    assert audit(answer, " ".join(evidence), must_cite=True).passed
    assert audit(answer, *evidence).passed


def test_strictness_moves_the_verdict_and_not_the_support(audit):
    answer = "The team manager usually signs off on expenses."
    lax, strict = (audit(answer, strictness=each) for each in (0.05, 0.95))
    assert (lax.passed, strict.passed, lax.support) == (True, False, strict.support)


def test_the_docs_list_every_code_and_kind():
    named = set(re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs/audit.md").read_text()))
    assert named >= {*get_args(IssueCode), *get_args(FactKind)}


@pytest.mark.parametrize(
    "answer", ["It is so. " * 501, str({"sizes": " ".join(map(str, range(100, 601)))}).replace("'", '"')]
)
def test_too_many_claims_or_figures_are_refused(audit, answer):
    with pytest.raises(TooLargeError, match="Audit it in parts"):
        audit(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "I don't know.",
        "I'm sorry, I couldn't find that in the provided documents.",
        "Sorry, I can't help with that.",
        "I'm sorry, but I cannot answer that based on the provided context.",
        "[1] The CFO's name is not provided in the given evidence.",
    ],
)
def test_a_refusal_is_no_claim(audit, answer):
    report = audit(answer, "The CEO is Ann Wu.", question="Who is the CFO?")
    assert (report.passed, [each.verdict for each in report.claims]) == (True, ["not_checkable"])
    assert declines(Reply(answer))


@pytest.mark.parametrize(
    "claim",
    [
        "The head office is in Berlin and its address is not given in the context.",
        "Expenses are approved by the janitor whose name is not given in the sources.",
        "I can't help noticing that the head office is in Berlin.",
        "The documents do not mention that in fact the head office is in Berlin.",
    ],
)
def test_a_claim_does_not_hide_in_a_refusal(audit, claim):
    assert not audit(f"Refunds are issued within 14 days. {claim}").passed


def test_a_digit_in_a_title_hides_no_conflict(audit):
    pages = [{"text": f"The retry limit is {most}.", "title": f"Guide 202{most}"} for most in (5, 3)]
    assert codes(audit("The retry limit is 5 [1].", *pages)) == ["conflictingEvidence"]


def test_pages_about_different_codes_do_not_disagree(audit):
    pages = [{"text": f"Add {code} to the disabled warnings.", "title": f"Warning C{code}"} for code in (4698, 4996)]
    assert codes(audit("Add 4698 to the disabled warnings [1].", *pages)) == []
    assert codes(audit("Add 4698 to the disabled warnings [1].", *(each["text"] for each in pages))) == [
        "conflictingEvidence"
    ]
