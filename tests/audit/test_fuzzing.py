"""Properties of the parsers over a grammar of fragments, and the inputs that fuzzing them has turned up."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.claims import claims_in, escape_markers
from audit.dossier import Dossier
from audit.facts.check import check_facts
from audit.facts.values import values_in
from audit.statements import statements_of
from groundwell import Evidence
from groundwell.text.records import records_in
from groundwell.text.terms import fold

FIGURES = ["0", "3", "14", "-3", ".5", "1,234", "1.234,5", "2026", "9" * 40, "３", "two", "half", "十四", "三点五"]
WORDS = ["$", "%", "kg", "days", "million", "万", "年", "pm", "May", "Mon", "to", "over", "total", "most", "X200", "No"]
GAPS = [" ", " ", " ", "", ", ", ". ", "\n", "\n- ", "\n# ", "-", ":", "/", " [1]", "**", "`", "|", "\xa0", "。"]
pieces = st.tuples(st.sampled_from(FIGURES + WORDS), st.sampled_from(GAPS)).map("".join)
phrases = st.lists(pieces, min_size=1, max_size=6).map("".join)
tables = st.lists(phrases, max_size=3).map(
    lambda rows: "| Site | Seats |\n|---|---|\n" + "".join(f"| Lyon | {each} |\n" for each in rows)
)
records = st.dictionaries(st.sampled_from(["", "seats", "wifi", "有"]), phrases | st.booleans() | st.none())
texts = phrases | tables | records.map(json.dumps)
LONG_NAME = "seats " * 2000


def statements(text):
    return list(statements_of(Evidence(id=1, text=text)))


def faults(answer, text):
    evidence, now = Dossier(statements(text)), datetime(2027, 1, 2, tzinfo=UTC)
    return [issue for claim in claims_in(answer, "") for issue in check_facts(claim, evidence, "", now).issues]


@settings(max_examples=60)
@given(texts)
def test_offsets_point_at_the_text(text):
    end = 0
    for value in values_in(text):
        assert end <= value.span.start < value.span.end
        assert value.text == value.span.of(text)
        assert value.agrees_with(value)
        end = value.span.end
    assert all(each.span.of(text).strip() for each in [*claims_in(text, "Is it so?"), *statements(text)])
    assert not any(claim.cited for claim in claims_in(escape_markers(text), ""))


@settings(max_examples=60)
@given(phrases, texts)
def test_any_answer_can_be_held_against_any_evidence(answer, text):
    assert all(issue.message for issue in faults(answer, text))


@settings(max_examples=60)
@given(st.lists(st.sampled_from(FIGURES + WORDS), max_size=8))
def test_a_sentence_agrees_with_itself(words):
    sentence = f"The plan has {' '.join(words)}."
    assert faults(sentence, sentence) == []


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        (".5 kg", [500]),
        ("$.99", [0.99]),
        ("(P < .001)", [0.001]),
        ("CI:.48-.76", [0.48, 0.76]),
        ("r = -.25", [-0.25]),
        ("It ended.5 left", [5]),
        ("$-5", [-5]),
        ("$3-5", [3, 5]),
        ("晚上12点", [0]),
        ("晚上11点", [23 * 60]),
    ],
)
def test_amounts(text, amounts):
    assert [each.amount for each in values_in(text)] == amounts


def test_a_bare_decimal_point_counts():
    assert faults("The dose is 0.5 mg.", "The dose is .5 mg.") == []
    assert [each.expected for each in faults("The dose is 5 mg.", "The dose is .5 mg.")] == [".5 mg"]


def test_a_letter_that_only_folds_to_a_scale_s_declares_none():
    table = "| Site | Sales |\n|---|---|\n| Lyon, in m\u0131llion | 7 |"
    assert [each.found for each in faults("Lyon has sales of 7,000,000.", table)] == ["7,000,000"]


def test_a_flag_with_no_words_of_its_own_is_named_by_no_claim():
    assert faults("The office is in Lyon.", '{"是否": false, "有": false}') + faults("有", '{"有": false}') == []


def test_a_flag_may_be_quoted_as_its_record_has_it():
    assert faults('It says "wifi": false.', '{"wifi": false}') == []
    assert [each.expected for each in faults('It says "wifi": false.', '{"wifi": true}')] == ["wifi: true"]


def test_a_yes_in_a_row_points_at_the_row():
    answer = "| | |\n|-|-|\n| Yes | 14 |"
    assert [each.span.of(answer) for each in claims_in(answer, "Is it so?")] == ["| Yes | 14 |"] * 2


def test_a_repeated_key_keeps_its_name():
    (record,) = records_in('{"a": 1, "a": 2, "a": 3}')
    assert record.line == "a: 1; a: 2; a: 3"


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({LONG_NAME: [{"a": 1}] * 200}),
        json.dumps({LONG_NAME: "Lyon", "rows": [{"a": 1}] * 200}),
        f"| {LONG_NAME} |\n|---|\n" + "| 1 |\n" * 200,
        f"# {LONG_NAME}:\n" + "- 1\n" * 200,
    ],
    ids=["path", "owner", "column", "lead-in"],
)
def test_a_huge_name_is_not_said_again_with_every_row(text):
    assert sum(len(each.text) + len(each.antecedent) for each in statements(text)) < 2 * len(text)
    assert sum(each.written.count("seats") for each in claims_in(text, "")) >= 1990


def test_combining_marks_are_sorted_in_short_runs():
    assert fold("x\u0301\u0316") == fold("x\u0316\u0301")
    assert max(map(len, fold("x" + "\u0301\u0316" * 500).split("\u034f"))) <= 32
