"""What the model is sent, and how a turn recovers when that goes wrong."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.turn.prompt import Brief, trimmed
from groundwell import Evidence
from groundwell.errors import PromptTooLongError, SettingsError, StreamDroppedError, ToolsRefusedError
from inference.chat import Message, Reply
from inference.prompts import Prompts
from inference.tokens import most_tokens
from tests.conftest import ScriptedModel

QUESTION, RIGHT = "How long do refunds take?", "Refunds are issued within 14 days [1]."
ORDER, PROMPTS = ("memory", "web", "knowledge", "data"), Prompts()


@given(
    st.permutations(ORDER),
    st.integers(0, 6000),
    st.integers(0, 3000),
    st.sampled_from(["A short fact. ", "一件小事。"]),
)
def test_trimming_takes_history_then_each_channel_in_turn_and_never_the_question(channels, characters, tokens, fact):
    evidence = [Evidence(id=at, channel=each, text=fact * 60) for at, each in enumerate(channels, start=1)]
    history = [Message("user", "Earlier?"), Message("assistant", "Earlier. " * 50)]
    brief = trimmed(Brief(QUESTION, evidence, history=history), PROMPTS, characters, tokens)
    text, kept = brief.text(PROMPTS), {each.channel: each for each in brief.evidence}
    assert QUESTION in text
    assert not kept or (len(text) <= characters and most_tokens(text) <= tokens)
    whole = [bool(brief.history), *(each in kept and not kept[each].truncated for each in ORDER)]
    assert whole == sorted(whole)
    assert set(kept) == set(ORDER[len(ORDER) - len(kept) :])


def test_a_chinese_question_gets_chinese_wording(shop):
    shop.ask("退款需要多久？", model := ScriptedModel("", "NO_ANSWER"), mode="hashLexical", data="Refunds")
    assert all(
        word in each.text for word, each in zip(("用中文", "问题：", "", "未通过"), model.prompts[1], strict=True)
    )


def test_the_operator_may_replace_a_template(shop):
    shop.write({"instructions.jinja": "\ufeffBe brief, or say {{ no_answer }}."}, folder := shop.root / "prompts")
    service = shop.open(model := ScriptedModel(RIGHT), prompts={"folder": folder})
    shop.ask(QUESTION, service=service)
    assert model.prompts[0][0].text == "Be brief, or say NO_ANSWER."
    assert service.prompts.render("instructions", question="退款需要多久？", no_answer="X") == "Be brief, or say X."
    assert service.prompts.version != PROMPTS.version


@pytest.mark.parametrize(
    "files", [{"instruction.jinja": "x"}, {"question.jinja": "{% if"}, {"question.jinja": "{{ query }}"}]
)
def test_a_faulty_template_is_named(shop, files):
    shop.write(files, folder := shop.root / "prompts")
    with pytest.raises(SettingsError, match=next(iter(files))):
        shop.ask(QUESTION, service=shop.open(ScriptedModel(RIGHT), prompts={"folder": folder}))


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_that_is_too_long_is_compacted_step_by_step(shop, stream):
    shop.index({f"{n}.md": f"Refund form {n} is long. " + f"It has box {n} to fill in. " * 25 for n in range(4)})
    model = ScriptedModel(PromptTooLongError("Long."), PromptTooLongError("Long."), RIGHT)
    answer = shop.ask(QUESTION, model, stream=stream)
    first, second, third = (len(each[1].text) for each in model.prompts)
    assert (answer.answer, answer.attempts, first > second > third) == (RIGHT, 1, True)
    assert "not shown all" in answer.notice


@pytest.mark.parametrize("error", [PromptTooLongError, StreamDroppedError])
def test_recovery_is_bounded(shop, error):
    with pytest.raises(error):
        shop.ask(QUESTION, model := ScriptedModel(error("Again.")), stream=True)
    assert len(model.prompts) <= 4


def test_a_copy_of_the_prompt_is_no_part_of_the_answer(shop):
    assert shop.ask(QUESTION, ScriptedModel(f"{RIGHT}\n<evidence>[2] gym\nThe gym is upstairs.")).answer == RIGHT


def test_a_dropped_stream_is_tried_again(shop):
    answer = shop.ask(QUESTION, ScriptedModel(StreamDroppedError("Gone."), RIGHT), stream=True)
    assert (answer.answer, answer.attempts) == (RIGHT, 1)


def test_a_cut_off_draft_is_continued(shop):
    model = ScriptedModel(Reply(f"{RIGHT} The gym is", cut_off=True), "The gym is upstairs [2].")
    answer = shop.ask(QUESTION, model)
    assert (answer.answer, answer.attempts, model.prompts[1][2].text) == (f"{RIGHT} The gym is upstairs [2].", 1, RIGHT)


def test_a_server_that_refuses_tools_still_answers_and_is_offered_none_for_a_while(shop, orders):
    service = shop.open(model := ScriptedModel(ToolsRefusedError("It does not support tools."), RIGHT), sources=orders)
    assert [shop.ask(QUESTION, service=service).answer for _ in range(2)] == [RIGHT] * 2
    assert [bool(each.tools) for each in model.offers] == [True, False, False]
