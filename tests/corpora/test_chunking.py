import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.chunking import Chunker, embedded_text
from corpora.document import Document
from groundwell.evidence import Rows
from groundwell.text.segments import segments

BLOCKS = [
    "# One",
    "## Two",
    "A short one.",
    "Sentence after sentence. " * 70,
    "word " * 400,
    "长句子，" * 120,
    "- item\n- item",
]


@pytest.fixture(scope="module")
def encoder(models):
    return models.encoder(models.english.encoder)


def chunks_of(encoder, text):
    return Chunker(encoder)([Document(title="Guide", text=text)])[0]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(BLOCKS), max_size=6).map("\n\n".join))
def test_chunks_fit_the_encoder_and_cover_the_text_at_exact_offsets(encoder, text):
    chunks = chunks_of(encoder, text)
    assert all(chunk.text == text[chunk.start : chunk.end] for chunk in chunks)
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(text.split())
    embedded = [embedded_text("Guide", chunk.headings, chunk.text) for chunk in chunks]
    assert max(encoder.model.count(embedded), default=0) <= encoder.capacity


def test_chunks_carry_their_heading_path(encoder):
    chunks = chunks_of(encoder, "# A\n\n## B\n\nOne.\n\n### C\n\nTwo.\n\n## D\n\nThree.")
    assert [chunk.headings for chunk in chunks] == [("A", "B"), ("A", "B", "C"), ("A", "D")]


def test_every_part_of_a_long_table_has_the_header(encoder):
    header = "Seats in 2026, in hundreds\n\n| Site | Seats |\n|---|---|\n"
    text = header + "\n".join(f"| Town {number} | {number} |" for number in range(200))
    chunks = chunks_of(encoder, text)
    assert 2 < len(chunks) < 20
    assert all(chunk.text.startswith(header) and chunk.text.endswith(text[chunk.start : chunk.end]) for chunk in chunks)


def test_every_part_of_a_long_code_block_reads_as_code_and_what_follows_as_prose(encoder):
    for length in range(100, 125):
        text = "```cpp\n" + "  int a = 1;\n" * length + "```\n\nIt sets a."
        parts = [
            (each.kind, each.span.of(chunk.text)) for chunk in chunks_of(encoder, text) for each in segments(chunk.text)
        ]
        assert parts.pop() == ("sentence", "It sets a.")
        assert {(kind, said[:13]) for kind, said in parts} == {("code", "```cpp\n  int ")}


def test_a_chunk_knows_which_rows_it_holds_and_wide_rows_are_not_cut_one_to_a_chunk(encoder):
    row = "| " + " | ".join(f"some words {column}" for column in range(30)) + " |\n"
    chunks = chunks_of(encoder, row + "|---" * 30 + "|\n" + row * 10)
    assert [chunk.rows for chunk in chunks] == [Rows(1, 4, 10), Rows(5, 8, 10), Rows(9, 10, 10)]
    assert chunks_of(encoder, "| a | b |\n|---|---|\n| 1 | 2 |")[0].rows is None


def test_a_chunk_lies_on_one_page(encoder):
    chunks = chunks_of(encoder, "# A\n\nOne.\n\f\n\n\f\nThree.\n\f\n")
    assert [(chunk.page, chunk.headings, chunk.text) for chunk in chunks] == [
        (1, ("A",), "# A\n\nOne."),
        (3, ("A",), "Three."),
    ]


def test_an_exception_stays_with_its_rule(encoder):
    for length in range(30, 45):
        text = "This is filler text here. " * length + "Returns are free. However, sale items cost $5 to return."
        assert "Returns are free. However" in chunks_of(encoder, text)[-1].text
