import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwell.text.language import language_of
from groundwell.text.segments import cells, segments
from groundwell.text.terms import content_terms, terms

PIECES = [
    "# Title",
    "One. Two!",
    "- item",
    "| a | b |",
    "|---|---|",
    "```",
    "---",
    "你好。世界",
    "",
    "  ",
    "é😀",
    "1. x",
]
markdown = st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=14).map("\n".join)


def cut(text):
    return [(segment.kind, segment.span.of(text)) for segment in segments(text)]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("refunded", "Refunds"),
        ("INC-20488", "see inc20488"),
        ("20488", "see INC-20488."),
        ("readAsBytes", "File.readAsBytes()"),
        ("ｘ２００", "X200"),
        ("年假", "员工每年享有带薪年假"),
        ("1000", "up to 1,000 rows"),
    ],
)
def test_spellings_of_one_thing_share_a_term(query, text):
    assert set(terms(query)) & set(terms(text))


def test_symbols_that_name_a_language_are_kept():
    assert "c++" in terms("C++")
    assert "c++" not in terms("C#")


def test_question_words_are_not_content():
    assert content_terms("What is the refund policy?") == ["refund", "polici"]


def test_markdown_is_cut_into_its_parts():
    text = "# Fees\nDr. Li pays $3.50 a\nday. 好。\n\n- one\n- two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```\n# no\n```"
    assert cut(text) == [
        ("heading", "# Fees"),
        ("sentence", "Dr. Li pays $3.50 a\nday."),
        ("sentence", "好。"),
        ("sentence", "one"),
        ("sentence", "two"),
        ("header", "| a | b |\n|---|---|"),
        ("row", "| 1 | 2 |"),
        ("code", "```\n# no\n```"),
    ]


def test_an_escaped_bar_stays_in_its_cell():
    assert cells(r"| a \| b | c |") == ["a | b", "c"]


@given(markdown)
def test_segments_are_in_order_and_lose_no_letter(text):
    spans = [segment.span for segment in segments(text)]
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert sum(each.isalpha() for span in spans for each in span.of(text)) == sum(map(str.isalpha, text))


def test_a_german_ordinal_ends_no_sentence():
    said = ["Resturlaub muss bis zum 31. März genommen werden.", "Sie liegt am 3. Tag vor.", "I am 30.", "It is so."]
    text = " ".join(said)
    assert [each.span.of(text) for each in segments(text)] == said


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Refunds are issued within 14 days of the return reaching our warehouse.", "en"),
        ("La oficina de Madrid abre a las nueve y cierra a las seis de la tarde.", "es"),
        ("X200的备用电池售价为260元，请联系客服购买。", "zh"),
        ("| El Dorado Berry Farms, | Santa Maria |\n| Punta de La Costa Norte | Los Angeles Del Rey Marina |", "en"),
        ("using namespace System;\nusing namespace msclr;\n" * 3, "en"),
        ("How Modern C++ supports exceptional programming styles over error codes.", "en"),
        ("Quanto tempo ci vuole per ottenere un rimborso con carta?", "it"),
        ("| SKU | Price |\n| X200 | 12 |", "en"),
        ("int main() { std::vector<int> x; return 0; }" * 5, "en"),
    ],
)
def test_language(text, language):
    assert language_of(text) == language
