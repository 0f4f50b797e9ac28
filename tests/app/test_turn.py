import pytest
from sqlalchemy import select

from groundwell.storage.tables import turn_sources
from tests.conftest import ScriptedModel

QUESTION = "How long do refunds take?"
RIGHT, WRONG = "Refunds take 14 days [1].", "Refunds take 30 days [1]."


def test_a_supported_draft_is_delivered(shop):
    model = ScriptedModel(RIGHT)
    answer = shop.ask(QUESTION, model)
    assert (answer.status, answer.answer, answer.attempts) == ("grounded", RIGHT, 1)
    assert answer.audit.claims[0].citations[0].quote == "Refunds are issued within 14 days."
    assert (answer.evidence[0].source, answer.evidence[0].version) == ("refunds.md", 1)
    assert "[1] Refunds\n# Refunds\n\nRefunds are issued within 14 days." in model.prompts[0][1].text


def test_a_failed_draft_goes_back_with_its_issues_and_the_evidence(shop):
    model = ScriptedModel(WRONG, RIGHT)
    answer = shop.ask(QUESTION, model)
    assert (answer.status, answer.answer, answer.attempts) == ("grounded", RIGHT, 2)
    *opening, draft, feedback = model.prompts[1]
    assert (opening, draft.text) == (model.prompts[0], WRONG)
    for part in ("exactValueMismatch", f"claim: {WRONG}", "found: 30 days", "expected: 14 days"):
        assert part in feedback.text


def test_four_failed_drafts_are_rejected(shop):
    model = ScriptedModel(WRONG, WRONG, WRONG, "Refunds take 60 days [1].", RIGHT)
    answer = shop.ask(QUESTION, model)
    assert (answer.status, answer.answer, answer.attempts, len(model.prompts)) == ("rejected", None, 4, 4)
    assert [issue.found for issue in answer.audit.issues] == ["60 days"]
    assert answer.evidence
    assert "days" not in answer.message


def test_the_last_draft_can_still_pass(shop):
    assert shop.ask(QUESTION, ScriptedModel("", "Refunds take 14 days.", "30", "14")).answer == "14"


@pytest.mark.parametrize(
    "reply",
    [
        "NO_ANSWER",
        "I'm sorry, but the provided evidence does not mention this.",
        "I don’t know.",
        "证据中没有相关信息。",
    ],
)
def test_a_model_that_finds_no_answer_abstains(shop, reply):
    answer = shop.ask("Who is the chief executive?", ScriptedModel(reply))
    assert (answer.status, answer.answer, answer.message) == (
        "abstained",
        None,
        "The documents do not answer this question.",
    )


@pytest.mark.parametrize("reasoning", ["<think>Maybe 30 days, or NO_ANSWER.</think>", "Maybe 30 days.</think>\n"])
def test_reasoning_is_neither_audited_nor_delivered(shop, reasoning):
    assert shop.ask(QUESTION, ScriptedModel(reasoning + RIGHT)).answer == RIGHT


def test_a_greeting_is_acknowledged_in_its_language(shop):
    answer = shop.ask("你好！")
    assert (answer.status, answer.message) == ("acknowledged", "您可以询问任何与文档有关的问题。")


def test_a_stored_turn_is_linked_to_its_documents(shop):
    answer = shop.ask(QUESTION, ScriptedModel(WRONG, RIGHT))
    with shop.service.database.read() as connection:
        assert set(connection.scalars(select(turn_sources.c.document))) == {
            each.document_key for each in answer.evidence
        }
