import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwell import Call
from inference.written_calls import UNREADABLE, before_calls, calls_written_in

JSON = '{"name": "find", "arguments": {"text": "a, b: c", "most": 2}}'
WRITTEN = [
    f"<tool_call>\n{JSON}\n</tool_call>",
    f"One moment. <tool_call>[{JSON}]",
    f"[TOOL_CALLS][{JSON}]",
    f"<|python_tag|>{JSON.replace('arguments', 'parameters')}<|eom_id|>",
    f"```json\n{JSON}\n```",
    '[TOOL_CALLS]find[ARGS]{"text": "a, b: c", "most": 2}',
    '<execute_tool>find(text="a, b: c", most=2)</execute_tool>',
    '<|tool_call|>call:find{text:<|"|>a, b: c<|"|>,most:2}<|tool_call|>',
    '<|tool_call>call:find{text:<|"|>a, b: c<|"|>,most:2}<tool_call|>',
    "<tool_call><function=find>\n<parameter=text>a, b: c</parameter>"
    "<parameter=most>2</parameter></function></tool_call>",
]


@pytest.mark.parametrize("text", WRITTEN)
def test_each_format_gives_the_same_call(text):
    assert calls_written_in(text) == (Call("find", {"text": "a, b: c", "most": 2}),)
    assert before_calls(text) in ("", "One moment. ")


@pytest.mark.parametrize("text", ["Use a tool_call [1].", '{"name": "Ada", "age": 36}', "a < b"])
def test_other_text_is_no_call(text):
    assert (calls_written_in(text), before_calls(text)) == ((), text)


@given(st.sampled_from(["<tool_call>", "<execute_tool>", "<|tool_call|>call:"]), st.text('f(){}[]":,=*1 name'))
def test_a_call_that_is_begun_is_never_taken_for_text(opening, rest):
    assert calls_written_in(opening + rest)


@pytest.mark.parametrize(
    ("name", "value"),
    [("f\\ud800", "1"), ("f", '"\\ud800"'), ("f", "NaN"), ("f", "[" * 300 + "]" * 300)],
    ids=["name", "surrogate", "nan", "depth"],
)
def test_a_call_that_could_not_be_stored_is_unreadable(name, value):
    assert calls_written_in(f'<tool_call>{{"name": "{name}", "arguments": {{"a": {value}}}}}') == (UNREADABLE,)
