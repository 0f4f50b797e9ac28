"""What anydoc does not tell of a Word file: raised digits, hidden text, and page headers and footers."""

import html
import io
import re
import zipfile

_BODY = "word/document.xml"
_RAISED = re.compile(rb'(<w:vertAlign w:val="superscript"/>(?:<[^>]+/>)*</w:rPr><w:t(?: [^>]*)?>)(?=[-\d])')
_HIDDEN = re.compile(rb"(<w:vanish/>(?:<[^>]+/>)*</w:rPr><w:t(?: [^>]*)?>)[^<]*")
_MARGIN = re.compile(r"word/(?:header|footer)\d*\.xml")
_PAGE_NUMBER = re.compile(r"(?:page|of|[\d\W])*", re.IGNORECASE)


def prepared(data: bytes) -> tuple[bytes, list[str]]:
    """The file with hidden text gone and "$500¹" as "$500^1", not "$5001"; and the lines in its margins."""
    if not data.startswith(b"PK"):
        return data, []
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if _BODY not in package.namelist():
            return data, []
        margins = [
            package.read(name).decode(errors="replace") for name in package.namelist() if _MARGIN.fullmatch(name)
        ]
        body = package.read(_BODY)
        marked = _HIDDEN.sub(rb"\1", _RAISED.sub(rb"\1^", body))
        if marked != body:
            copy = io.BytesIO()
            with zipfile.ZipFile(copy, "w") as changed:
                for name in package.namelist():
                    changed.writestr(name, marked if name == _BODY else package.read(name))
            data = copy.getvalue()
    paragraphs = (each.replace("<w:tab/>", "<w:t> </w:t>") for margin in margins for each in margin.split("</w:p>"))
    lines = (html.unescape("".join(re.findall(r"<w:t(?: [^>]*)?>([^<]*)", each))).strip() for each in paragraphs)
    return data, [line for line in dict.fromkeys(lines) if not _PAGE_NUMBER.fullmatch(line)]
