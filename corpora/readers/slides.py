"""PowerPoint, a slide to a page, with its notes."""

import io
from collections.abc import Iterator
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
    """From the top of the slide down, with groups opened."""
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        yield from _leaves(shape.shapes) if isinstance(shape, GroupShape) else (shape,)


def _role(shape: Any) -> str:
    return "".join(shape.element.xpath("./*/p:nvPr/p:ph/@type"))


def _said(shape: Any) -> Iterator[str]:
    if shape.has_text_frame:
        lines = [line for paragraph in shape.text_frame.paragraphs if (line := one_line(paragraph.text))]
        yield "\n".join(f"- {line}" for line in lines) if len(lines) > 1 else "".join(lines)
    elif getattr(shape, "has_table", False):
        yield as_table([[cell.text for cell in row.cells] for row in shape.table.rows])
    elif getattr(shape, "has_chart", False):
        yield _chart(shape.chart.part.blob)


def _chart(xml: bytes) -> str:
    """Its title, and its data as a table. The library's own chart classes refuse some kinds."""
    chart = parse_xml(xml)

    def values(series: Any, tag: str) -> dict[str, str]:
        return {point.get("idx"): point.findtext("{*}v", "") for point in series.iterfind(f"{{*}}{tag}//{{*}}pt")}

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
