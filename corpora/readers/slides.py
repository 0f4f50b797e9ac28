"""PowerPoint, a slide to a page, with its notes."""

import contextlib
import io
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import pptx
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from corpora.document import Reading
from corpora.readers.office import read_document
from corpora.readers.source import Source
from corpora.readers.tables import as_table, one_line

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr")


def read_slides(source: Source) -> Reading:
    if not source.data.startswith(b"PK"):  # The older format, or an encrypted file.
        return read_document(source)
    slides = pptx.Presentation(io.BytesIO(source.data)).slides
    return source.reading("".join(f"{_slide(slide, number)}\n\f\n" for number, slide in enumerate(slides, start=1)))


def _slide(slide: Any, number: int) -> str:
    shapes = list(_leaves(slide.shapes))
    titles = [shape for shape in shapes if shape.has_text_frame and _role(shape) in _TITLES]
    title = one_line(" ".join(shape.text_frame.text for shape in titles))
    parts = [f"## Slide {number}: {title}" if title else f"## Slide {number}"]
    parts += [
        part for shape in shapes if shape not in titles and _role(shape) not in _FURNITURE for part in _said(shape)
    ]
    parts += _diagrams(slide)
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if notes is not None and notes.text.strip():
        parts.append(f"Speaker notes: {notes.text.strip()}")
    return "\n\n".join(filter(None, parts)).replace("\v", " ")


def _leaves(shapes: Any) -> Iterator[Any]:
    """In the order that a screen reader takes, with groups opened."""
    for shape in shapes:
        yield from _leaves(shape.shapes) if isinstance(shape, GroupShape) else (shape,)


def _role(shape: Any) -> str:
    return "".join(shape.element.xpath("./*/p:nvPr/p:ph/@type"))


def _said(shape: Any) -> Iterator[str]:
    if shape.has_text_frame:
        lines = [line for paragraph in shape.text_frame.paragraphs if (line := one_line(_marked(paragraph)))]
        yield "\n".join(f"- {line}" for line in lines) if len(lines) > 1 else "".join(lines)
    elif getattr(shape, "has_table", False):
        yield as_table([[cell.text for cell in row.cells] for row in shape.table.rows])
    elif getattr(shape, "has_chart", False):
        yield _chart(shape.chart.part.blob)


def _marked(paragraph: Any) -> str:
    """A raised digit gets a caret, or "$500¹" would read as 5001."""
    for run in paragraph._p.xpath("./a:r[a:rPr/@baseline > 0]"):
        run.text = f"^{run.text}" if run.text[:1].isdigit() else run.text
    return str(paragraph.text)


def _shown(value: str, number_format: str) -> str:
    """A chart holds a date as a count of days, and a percentage as a fraction."""
    letters = re.sub(r'"[^"]*"|\[[^]]*]', "", number_format)
    with contextlib.suppress(ValueError, OverflowError):
        if "%" in letters:
            return f"{float(value) * 100:.10g}%"
        if re.search("[yd]|mmm", letters):
            return str(date(1899, 12, 30) + timedelta(float(value)))
    return value


def _chart(xml: bytes) -> str:
    """Its title, and its data as a table. The library's own chart classes refuse some kinds."""
    chart = parse_xml(xml)

    def values(series: Any, tag: str) -> dict[str, str]:
        shown_as = series.findtext(f"{{*}}{tag}//{{*}}formatCode", "")
        return {
            point.get("idx"): _shown(point.findtext("{*}v", ""), shown_as)
            for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")
        }

    series = chart.findall(".//{*}ser")
    columns = [values(each, "val") for each in series]
    header = ["", *(each.findtext("{*}tx//{*}v", "") for each in series)]
    names = values(series[0], "cat") if series else {}
    rows = [[name, *(column.get(at, "") for column in columns)] for at, name in names.items()]
    title = "".join(each.text or "" for each in chart.iterfind("{*}chart/{*}title//{*}t"))
    return f"{title}\n\n{as_table([header, *rows]) if rows else ''}".strip()


def _diagrams(slide: Any) -> Iterator[str]:
    """SmartArt keeps its words in a part of their own."""
    for link in slide.part.rels.values():
        if link.reltype.endswith("/diagramData"):
            paragraphs = parse_xml(link.target_part.blob).iterfind(".//{*}p")
            lines = ("".join(run.text or "" for run in paragraph.iterfind(".//{*}t")) for paragraph in paragraphs)
            yield "\n".join(f"- {one_line(line)}" for line in lines if line.strip())
