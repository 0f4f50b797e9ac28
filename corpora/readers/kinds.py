"""Which reader takes which file. A reader's libraries are imported when it is first used."""

from importlib import import_module
from pathlib import PurePath

from corpora.document import Reading
from corpora.readers.source import Source
from corpora.readers.tables import one_line
from groundwell.errors import InvalidInputError

_READERS = {
    extension: reader
    for reader, extensions in {
        "markdown.read_markdown": "md markdown txt text",
        "records.read_jsonl": "jsonl ndjson",
        "records.read_json": "json",
        "pdf.read_pdf": "pdf",
        "office.read_document": "docx docm doc odt rtf epub ppt odp",
        "office.read_workbook": "xlsx xlsm xls ods",
        "slides.read_slides": "pptx",
        "delimited.read_delimited": "csv tsv",
        "html.read_html": "html htm xhtml",
        "mail.read_eml": "eml",
        "mail.read_msg": "msg",
        "ocr.read_image": "png jpg jpeg tif tiff bmp webp",
    }.items()
    for extension in extensions.split()
}


def extension_of(name: str) -> str:
    return PurePath(name).suffix[1:].lower()


def is_readable(name: str) -> bool:
    return extension_of(name) in _READERS


def read(source: Source) -> Reading:
    """A file that cannot be read gives a problem, not an exception."""
    if not is_readable(source.name):
        return Reading(problems=[f"not a supported kind of file; its name must end in one of {', '.join(_READERS)}"])
    if not source.data and not _READERS[extension_of(source.name)].startswith(("markdown", "records.read_jsonl")):
        return Reading(problems=["is empty, as a failed copy or export leaves a file"])
    module, function = _READERS[extension_of(source.name)].split(".")
    reader = getattr(import_module(f"corpora.readers.{module}"), function)
    try:
        reading: Reading = reader(source)
    except InvalidInputError as error:
        return Reading(problems=[str(error)])
    except MemoryError:
        raise
    except Exception as error:  # Parsers raise whatever a damaged file leads them to.
        cause = one_line(str(error))[:200] or type(error).__name__
        return Reading(problems=[f"is corrupt, or not what its extension says ({cause})"])
    return reading
