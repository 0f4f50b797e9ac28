"""Makes files as office programs do, with libraries that Groundwell does not read them with."""

import io
import zipfile

import docx
import xlsxwriter
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from corpora.readers import kinds
from corpora.readers.source import Source


def read(name, data):
    return kinds.read(Source(name, data.encode() if isinstance(data, str) else data))


def text_of(name, data):
    reading = read(name, data)
    assert reading.problems == []
    return reading.documents[0].text


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def pdf(*pages, **options):
    """A page is a picture, or a list of (x, y, text) or (x, y, text, size), drawn in that order."""
    canvas = Canvas(io.BytesIO(), **options)
    for page in pages:
        if isinstance(page, Image.Image):
            canvas.drawImage(ImageReader(page), 0, 0, 595, 842)
        for x, y, text, *size in () if isinstance(page, Image.Image) else page:
            canvas.setFont("Helvetica", *size or [10])
            canvas.drawString(x, y, text)
        canvas.showPage()
    return canvas.getpdfdata()


def picture(text):
    image = Image.new("L", (1240, 1754), "white")
    ImageDraw.Draw(image).multiline_text((100, 100), text, font=ImageFont.load_default(36), spacing=14)
    return image


def workbook(sheets, formats=None):
    def save(buffer):
        with xlsxwriter.Workbook(buffer) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    for column, cell in enumerate(row):
                        shown = (formats or {}).get(cell)
                        sheet.write(at, column, cell, book.add_format({"num_format": shown}) if shown else None)

    return saved(save)


def word(*paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return saved(document.save)


def archive(members):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
            for name, content in members.items():
                file.writestr(name, content)

    return saved(save)
