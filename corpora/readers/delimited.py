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
    text = source.text()
    csv.field_size_limit(len(text) + 1)
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(text[:200_000], each))
    rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    if rows and rows[-1] and rows[-1][-1].count("\n") > 1 and text.count('"') % 2:
        line = text.count("\n") - rows[-1][-1].count("\n") + 1
        raise InvalidInputError(f"line {line}: a quotation mark is never closed, so the rows after it cannot be read")
    return source.reading(sheet_as_markdown(rows, level=1))


def _fit(sample: str, delimiter: str) -> tuple[int, bool]:
    """How many rows it cuts into equally many cells. `csv.Sniffer` is misled by a title above the header."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    agreeing = sum(count for count in widths.values() if count > 1) or widths.total()
    return agreeing, len(widths) == 1
