"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from corpora.document import Reading
from corpora.readers.sheets import sheet_as_markdown
from corpora.readers.source import Source
from groundwell.errors import InvalidInputError

_DELIMITERS = "\t;|,"
"""A tie goes to the earlier, since commas also stand in numbers and sentences."""
_SAMPLE_ROWS = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')


def read_delimited(source: Source) -> Reading:
    return source.reading(sheet_as_markdown([row for _, row in numbered_rows(source.text())], level=1))


def numbered_rows(text: str) -> list[tuple[int, list[str]]]:
    """Each row after the line that it begins on."""
    csv.field_size_limit(2**31 - 1)
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(text[:200_000], each))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[tuple[int, list[str]]] = []
    line = first = 2 if hint else 1
    try:
        for row in reader:
            rows.append((line, row))
            line = first + reader.line_num
    except csv.Error as error:
        if delimiter != "\t":
            raise InvalidInputError(f"line {line}: a quotation mark is not closed where its cell ends") from error
        # Many programs write tabs without quoting anything.
        rows = list(enumerate((each.split("\t") for each in text.split("\n")), start=first))
    return rows


def _fit(sample: str, delimiter: str) -> tuple[int, bool]:
    """How many rows it cuts into equally many cells. `csv.Sniffer` is misled by a title above the header."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    agreeing = sum(count for count in widths.values() if count > 1) or widths.total()
    return agreeing, len(widths) == 1
