import shutil

import pytest

from tests.corpora.samples import pdf, picture, read, saved, text_of

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="tesseract is not installed")
ROWS = [["City", "Staff", "Opened"], ["Lyon", "80", "2019-01-05"], ["Porto", "45", "2021-07-30"]]
CELLS = [
    (72 + 120 * column, 700 - 14 * row, cell) for row, cells in enumerate(ROWS) for column, cell in enumerate(cells)
]
TABLE = "| City | Staff | Opened |\n| --- | --- | --- |\n| Lyon | 80 | 2019-01-05 |\n| Porto | 45 | 2021-07-30 |"
SCAN = "The invoice must be paid within thirty days\nof the delivery of the goods."


def column(x, *lines):
    return [(x, 700 - 12 * at, line) for at, line in enumerate(lines)]


def test_columns_headings_and_broken_words():
    left = column(
        72,
        "Refunds are issued when the returned",
        "goods have reached our central ware-",
        "house and the seals are found to be in",
    )
    right = column(320, "order. Gift cards are never refunded, and", "they cannot be exchanged for cash either.")
    assert text_of("a.pdf", pdf([*left, *right, (72, 760, "Refund policy", 18)])) == (
        "# Refund policy\n\nRefunds are issued when the returned goods have reached our central warehouse and the "
        "seals are found to be in order. Gift cards are never refunded, and they cannot "
        "be exchanged for cash either.\n\f\n"
    )


@pytest.mark.parametrize(
    "order", [CELLS, sorted(CELLS, key=lambda cell: cell[0]), CELLS[::-1]], ids=["rows", "columns", "backwards"]
)
def test_a_table_is_found_in_whatever_order_it_was_drawn(order):
    assert text_of("a.pdf", pdf(order)).strip() == TABLE


def test_a_table_keeps_its_header_on_the_next_page():
    assert text_of("a.pdf", pdf(CELLS, CELLS[3:])).split("\f")[1].strip() == TABLE


def test_running_headers_are_kept_once_and_hits_know_their_page(site):
    words = ["apples", "bananas", "cherries"]
    pages = [
        [(72, 800, "Acme internal"), (72, 700, f"This page is about {word}."), (300, 30, str(at + 1))]
        for at, word in enumerate(words)
    ]
    assert text_of("a.pdf", pdf(*pages)).count("Acme") == 1
    site.index({"a.pdf": pdf(*pages)})
    assert [(hit.page, hit.text) for hit in site.search("cherries", mode="bm25")] == [
        (3, "This page is about cherries.")
    ]


def test_lines_that_differ_in_their_figures_are_no_running_header():
    pages = [
        [(72, 800, f"Invoice {1001 + at}"), (72, 700, f"Work for {'ABC'[at]}."), (72, 30, "Total due: 400 EUR")]
        for at in range(3)
    ]
    assert (
        " ".join(text_of("a.pdf", pdf(*pages)).split("\f")[2].split()) == "Invoice 1003 Work for C. Total due: 400 EUR"
    )


def test_a_raised_digit_does_not_join_its_number():
    assert (
        text_of("a.pdf", pdf([(72, 700, "$500"), (94.3, 704, "1", 7), (101, 700, "a year")])).strip() == "$500^1 a year"
    )


def test_encrypted_and_corrupt_files_say_so():
    assert "encrypted" in read("a.pdf", pdf(CELLS, encrypt="secret")).problems[0]
    assert "corrupt" in read("a.pdf", pdf(CELLS)[:200]).problems[0]


@needs_tesseract
def test_only_the_scanned_page_is_recognised():
    first, second, _ = text_of("a.pdf", pdf(CELLS, picture(SCAN))).split("\f")
    assert (first.strip(), second.split()) == (TABLE, SCAN.split())


@needs_tesseract
def test_a_picture_is_read():
    assert text_of("A.PNG", saved(lambda file: picture(SCAN).save(file, "PNG"))).split() == SCAN.split()


def test_a_list_of_paths_is_no_picture():
    assert "corrupt" in read("a.png", "other.png\n").problems[0]


def test_without_tesseract_each_unread_page_is_named_and_tried_again(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(site.root))
        report = site.index({"a.pdf": pdf(CELLS, picture(SCAN), [], picture(SCAN))})
    assert [note.reason for note in report.failed] == [
        "pages 2, 4 left unread: it is a picture; install tesseract and index again"
    ]
    assert site.found("Porto") == ["a.pdf"]
    assert site.index().updated == bool(shutil.which("tesseract"))


def test_a_partly_read_file_does_not_replace_a_whole_one(site, monkeypatch):
    site.index({"a.pdf": pdf(CELLS)})
    monkeypatch.setenv("PATH", str(site.root))
    assert site.index({"a.pdf": pdf([(72, 700, "Cover.")], picture(SCAN))}).failed
    assert site.found("Porto") == ["a.pdf"]
