"""PDF, a page at a time. Text is taken in the order that it was drawn, which is nearly always that of reading."""

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from corpora.document import Reading
from corpora.readers.ocr import UnreadPageError, as_problems, recognise
from corpora.readers.pdf.blocks import Block, blocks_of, words_of
from corpora.readers.pdf.structure import as_markdown
from corpora.readers.source import ENCRYPTED, Source
from groundwell.errors import InvalidInputError

_A_STAMP = 80
"""A scan may carry this many characters of real text, as a page number or a fax header does."""
_OUTLINES = 200
_SCAN_PIXELS = 3300
"""Along the longer side: 300 to the inch on a letter page."""


def read_pdf(source: Source) -> Reading:
    try:
        document = pdfium.PdfDocument(source.data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InvalidInputError(ENCRYPTED) from error
        raise
    pages: list[list[Block] | str] = []
    unread = {}
    with document:
        for number in range(1, len(document) + 1):
            blocks: list[Block] = []
            try:
                page = document[number - 1]
                # What was typed into a form is drawn apart from the page until then.
                if (
                    raw.FPDFPage_GetAnnotCount(page)
                    and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS
                ):
                    page.close()
                    page = document[number - 1]
                blocks = blocks_of(words_of(page))
                pages.append((_needs_ocr(page, blocks) and _recognised(page, source)) or blocks)
                page.close()
            except (UnreadPageError, pdfium.PdfiumError) as error:
                pages.append(blocks)
                unread[number] = str(error)
            source.progressed()
    return source.reading(as_markdown(pages), as_problems(unread))


def _needs_ocr(page: pdfium.PdfPage, blocks: list[Block]) -> bool:
    """A picture of a page, letters drawn as outlines, or a font that does not say which letters it has."""
    text = "".join(word.text for block in blocks for word in block.words)
    if len(text) > _A_STAMP:
        return sum(not each.isprintable() for each in text) > len(text) / 3
    objects = list(page.get_objects())
    bounds = (each.get_bounds() for each in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE)
    pictured = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds) / (
        page.get_width() * page.get_height()
    )
    return bool(pictured > (0.6 if text else 0.05) or (not text and len(objects) > _OUTLINES))


def _recognised(page: pdfium.PdfPage, source: Source) -> str:
    return recognise(page.render(scale=_SCAN_PIXELS / max(page.get_size()), grayscale=True).to_pil(), source)
