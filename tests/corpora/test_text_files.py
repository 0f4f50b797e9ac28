import pytest

from tests.corpora.samples import read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# Café\nThe fee is €5 – it’s fair.\n", "cp1252"),
        ("The price is £5.\n", "cp1252"),
        ("# Café\nOpen at 9.\n", "utf-8-sig"),
        ("# Café\nOpen at 9.\n", "utf-16"),
        ("退货期限为十五天。\n", "gbk"),
        ("退貨期限為十五天。\n", "big5"),
        ("plain " * 100_000 + "naïve\n", "utf-8"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_reads_the_same_however_it_was_saved(text, encoding):
    reading = read("A.TXT", text.replace("\n", "\r\n").encode(encoding))
    assert reading.documents[0].text == text


def test_front_matter_becomes_metadata():
    (document,) = read("a.md", b"---\ntitle: Fees\ncountry: no\nfrom: 2026-01-31\n---\nText.").documents
    assert (document.title, document.text) == ("Fees", "Text.")
    assert document.metadata == {"country": "no", "from": "2026-01-31"}


def test_text_between_two_rules_is_not_front_matter():
    assert "Read me" in read("a.md", b"---\nRead me first.\n---\nText.").documents[0].text


def test_bad_rows_are_named_by_line_and_the_rest_are_read():
    rows = b'{"_id": 1, "text": "a \\ud800"}\n\n{oops\n{"id": "2"}\n{"id": "1", "text": "b"}\n{"id": "3", "text": "c"}'
    reading = read("a.jsonl", rows)
    assert [(each.name, each.text) for each in reading.documents] == [("1", "a ?"), ("3", "c")]
    assert [problem[:6] for problem in reading.problems] == ["line 3", "line 4", "line 5"]


def test_readers_are_honoured_however_they_are_given():
    row = read("a.jsonl", b'{"id": "1", "text": "secret", "readers": "hr, legal"}')
    page = read("a.md", b"---\nlast updated: 2024\nReaders: [legal, hr]\n---\nSecret.")
    assert row.documents[0].readers == page.documents[0].readers == ["hr", "legal"]


@pytest.mark.parametrize(
    "fields",
    [
        "readers: [hr",
        "Intro.\nreaders: [hr]",
        "h: 0x" + "f" * 400,
        "readers:",
        "a: &x [*x]",
        "a: 0x_",
        "a: " + "[" * 99 + "]" * 99,
    ],
)
def test_a_file_with_broken_front_matter_is_not_indexed_without_it(fields):
    reading = read("a.md", f"---\n{fields}\n---\nSecret.".encode())
    assert reading.documents == []
    assert "front matter" in reading.problems[0]


def test_binary_data_is_refused():
    assert "binary" in read("a.txt", bytes(range(256)) * 20).problems[0]
