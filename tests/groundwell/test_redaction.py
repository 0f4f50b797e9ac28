import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwell import Evidence
from groundwell.redaction import redacted, redacted_text
from groundwell.text.shortening import shortened


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Authorization: Bearer ", "abc123.def456", " next"),
        ("key ", "sk-proj-abcDEF0123456789xyz", "."),
        ("key ", "gw_" + "0123456789abcdef" * 3, ""),
        ("postgresql://", "ada:hunter2", "@db/shop"),
        ("https://a.test/?api_key=", "hunter2", "&page=1"),
        ("password: ", "hunter2xx", "."),
        ("password = ", "hunter", ""),
        ("{'password': '", "two words", "'}"),
        ("Authorization: Basic ", "YWRhOnB3", ""),
        ("data: ", "QUJD0a" * 20, ""),
        ("in ", "/home/ada/app/main.py", "."),
        ("in ", r"C:\Users\ada\a.txt", ""),
        ("", 'Traceback (most recent call last):\n  File "a.py", line 1\n    f()', "\nKeyError"),
        ("NullPointerException", "\n\tat a.B.c(B.java:12)\n\tat a.B.d(B.java:9)", ""),
        ("NullPointerException", "\r\n\tat a.B.c(B.java:12)", "\r\n"),
        ("", 'Traceback (most recent call last):\r\n  File "a.py", line 1', "\r\nKeyError"),
        ("password: ", "hunter2", " next"),
        ("password   =\t", "hunter", ""),
        ('password="', "it's " * 200, '" next'),
        ('sent {"password": "', r"a\"b", '"}'),
        (r"sent {\"password\": \"", "two words", r"\"}"),
        ("redis://", ":hunter2", "@db"),
        ("postgresql://", "ada@corp:hun@ter2", "@db/shop"),
        ("BEARER ", "abc123.def456", ""),
        ("Authorization: Token ", "abc123def456", ""),
        ("Cookie: ", "theme=dark; sid=hunter", "\nHost: a"),
        ("密钥", "sk-proj-abcDEF0123456789xyz", "已失效"),
        ("路径", "/home/ada/main.py", ""),
        ('{"', "/home/ada/main.py", '": 1, "b": "c"}'),
    ],
)
def test_what_is_taken_out(before, secret, after):
    assert redacted_text(before + secret + after) == f"{before}[redacted]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "The bearer presents the cheque.",
        "https://a.test/home/news",
        "A password has 14 characters.",
        "Your password: choose a long one.",
        "and/or 1/2",
        "a" * 200,
    ],
)
def test_prose_stays(text):
    assert redacted_text(text) == text


def test_all_that_stands_under_a_secret_name_goes():
    assert "7" not in str(
        redacted({"password": 1237, "token": ["a7"], "credentials": {"value": "7"}, "api_keys": ["7"]})
    )


def test_a_secret_does_not_hide_behind_a_repeated_name():
    assert redacted_text('{"a": {"password": "hunter"}, "a": 1}') == '{"a": 1}'
    assert redacted_text('{"a": 2, "a": 1}') == '{"a": 2, "a": 1}'


def test_by_name_and_by_length():
    value = {"user": {"Password": "x", "max_tokens": 5}, "notes": ["word " * 9]}
    assert redacted(value, 10) == {"user": {"Password": "[redacted]", "max_tokens": 5}, "notes": ["word word…"]}


@given(
    st.recursive(
        st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)
    ),
    st.integers(0, 200),
)
def test_shortened_json_fits_and_stays_json(tree, room):
    whole = Evidence(text=json.dumps({"found": tree}))
    if cut := shortened(whole, room):
        assert len(cut.text) <= room
        assert "found" in json.loads(cut.text)
        assert cut.truncated == (cut != whole)
