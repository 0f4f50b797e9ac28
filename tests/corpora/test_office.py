from email.message import EmailMessage

import docx
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.corpora.samples import archive, pdf, read, saved, text_of, word


def test_word_keeps_headings_lists_and_tables_and_drops_emphasis():
    document = docx.Document()
    document.add_heading("Travel", 1)
    document.add_paragraph("Claims need a ").add_run("receipt").bold = True
    document.add_paragraph("Taxi", style="List Bullet")
    table = document.add_table(3, 2)
    for (row, column), text in {(0, 0): "Region", (0, 1): "City", (1, 1): "Lyon", (2, 1): "Nice | Cannes"}.items():
        table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0)).text = "France"
    assert text_of("a.docx", saved(document.save)) == (
        "# Travel\n\nClaims need a receipt\n\n- Taxi\n\n"
        "| Region | City |\n| --- | --- |\n| France | Lyon |\n| France | Nice \\| Cannes |"
    )


def test_word_keeps_its_margins_and_raised_digits_but_not_hidden_text():
    document = docx.Document()
    paragraph = document.add_paragraph("The fee is $500")
    paragraph.add_run("1").font.superscript = True
    paragraph.add_run(" (ask for more)").font.hidden = True
    document.sections[0].header.paragraphs[0].text = "Policy HR-17"
    assert text_of("a.docx", saved(document.save)) == "The fee is $500^1\n\nPolicy HR-17"


def test_a_page_keeps_folded_answers_icons_and_powers():
    page = """<h2 id="cookies">Cookies</h2><h3><button>Is it free?</button></h3><div hidden>Up to 10<sup>6</sup>.</div>
        <div hidden>Secret</div><table><tr><th>Plan</th><th>SSO</th></tr><tr><td>Pro</td><td><img alt="Yes"></td>"""
    text = text_of("a.html", page)
    assert all(part in text for part in ("## Cookies", "### Is it free?", "10^6", "| Pro | Yes |"))
    assert "Secret" not in text


def test_slides_have_their_number_notes_groups_and_charts(site):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Results"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped words"
    data = CategoryChartData()
    data.categories = ["North"]
    data.add_series("Sales", [0.42], "0%")
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Thank the team."
    site.index({"a.pptx": saved(deck.save)})
    (hit,) = site.search("thank", mode="bm25")
    assert (hit.page, hit.headings) == (2, ("Slide 2: Results",))
    for part in ("Grouped words", "| North | 42% |", "Speaker notes: Thank the team."):
        assert part in hit.text


def test_opendocument_epub_and_rtf():
    namespace = "urn:oasis:names:tc:opendocument:xmlns"
    odt = {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "content.xml": f'<o:document-content xmlns:o="{namespace}:office:1.0" xmlns:t="{namespace}:text:1.0">'
        "<o:body><o:text><t:p>Café rules.</t:p></o:text></o:body></o:document-content>",
    }
    epub = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
        "a.opf": '<package><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="a"/></spine></package>',
        "a.xhtml": '<html xmlns="http://www.w3.org/1999/xhtml"><body><p>Café rules.</p></body></html>',
    }
    rtf = rb"{\rtf1\ansi Caf\'e9 rules.\par}"
    for name, data in {"a.odt": archive(odt), "a.epub": archive(epub), "a.rtf": rtf, "saved-as-rtf.doc": rtf}.items():
        assert text_of(name, data) == "Café rules."


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pptx", "a.epub", "a.msg"])
def test_a_cut_off_file_is_called_corrupt(name):
    assert "corrupt" in read(name, word("Text.")[:300]).problems[0]


def test_a_page_loses_its_navigation_and_keeps_its_form_and_table():
    page = """<title>Fees</title><header>Sign in</header><nav>Home</nav><div class="sidebar">Popular</div>
        <form><h2>Café</h2><p>The <a href="/x">fee</a> is <b>low</b>.<script>alert(1)</script></p>
        <table><tr><td>City</td><td>Fee</td></tr><tr><td>Lyon</td><td>5</td></tr></table></form><footer>Legal</footer>"""
    (document,) = read("a.HTM", page.encode("cp1252")).documents
    assert document.title == "Fees"
    assert document.text == "## Café\n\nThe fee is low.\n\n| City | Fee |\n| --- | --- |\n| Lyon | 5 |"


def test_mail_is_read_with_its_attachments_and_names_those_that_fail():
    forwarded = EmailMessage()
    forwarded["Subject"] = "Earlier"
    forwarded.set_content("The old price was 5.")
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Préis", "ann@example.com"
    mail.set_content("See attached.")
    for name, data in {
        "terms.docx": word("Pay in 30 days."),
        "locked.pdf": pdf([], encrypt="x"),
        "a.zip": b"PK",
    }.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name)
    mail.add_attachment(forwarded)
    mail.add_attachment("Regards, Ann.", disposition="inline")
    reading = read("a.eml", mail.as_bytes())
    (document,) = reading.documents
    assert (document.title, document.metadata) == ("Préis", {"from": "ann@example.com"})
    for part in (
        "See attached.",
        "## Attachment: terms.docx\n\nPay in 30 days.",
        "a.zip",
        "Regards, Ann.",
        "The old price was 5.",
    ):
        assert part in document.text
    assert reading.problems == ["attachment locked.pdf: is encrypted; save a copy without its password"]


def test_json_records():
    table = "| sku | price |\n| --- | --- |\n| A | 1 |\n| B |  |"
    assert text_of("a.json", '[{"sku": "A", "price": 1}, {"sku": "B"}]') == table
    assert text_of("a.jsonl", '{"sku": "A", "price": 1}\n{"sku": "B"}') == table
    assert (
        text_of("a.json", '{"shop": {"open_late": false, "city": "Lyon"}}') == "- not shop open late; shop city: Lyon"
    )
    assert "readers" in read("a.json", '[{"text": "Secret.", "readers": ["hr"]}]').problems[0]
