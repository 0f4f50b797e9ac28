"""Scans and pictures, through the tesseract program."""

import io
import os
import re
import shutil
import statistics
import subprocess
from functools import cache
from itertools import groupby, pairwise

from PIL import Image, ImageOps, ImageSequence

from corpora.document import Reading
from corpora.readers.source import Source
from corpora.readers.tables import unwrapped
from groundwell.errors import InvalidInputError

_MOST_LANGUAGES = 4
_LEAST_CONFIDENCE = 50
_A_PAGE_OF_WORDS = 15
_HEADING = re.compile(r"[A-Z][A-Z &/-]{5,60}")
_COLUMN_GAP = 2.5
"""In heights of a word."""


class UnreadPageError(InvalidInputError):
    """One page cannot be read. The message names the fix."""


def read_image(source: Source) -> Reading:
    # Pillow decodes it first, since tesseract takes a file that is no image for a list of files to open.
    image = Image.open(io.BytesIO(source.data), formats=["PNG", "JPEG", "TIFF", "BMP", "WEBP"])
    pages, unread = [], {}
    for number, frame in enumerate(ImageSequence.Iterator(image) if image.format == "TIFF" else [image], start=1):
        try:
            pages.append(recognise(ImageOps.exif_transpose(frame), source))
        except UnreadPageError as error:
            pages.append("")
            unread[number] = str(error)
    text = pages[0] if len(pages) == 1 else "".join(f"{page}\n\f\n" for page in pages)
    return source.reading(text, as_problems(unread))


def as_problems(unread: dict[int, str]) -> list[str]:
    """One for each cause, naming every page that it left unread."""
    problems = []
    for cause in dict.fromkeys(unread.values()):
        pages = [str(page) for page, each in unread.items() if each == cause]
        problems.append(f"page{'s' * (len(pages) > 1)} {', '.join(pages)} left unread: {cause}")
    return problems


def recognise(image: Image.Image, source: Source) -> str:
    """The picture's paragraphs; none if it is no picture of text."""
    installed = _installed_languages()
    languages = source.ocr_languages or "+".join([each for each in installed if each != "osd"][:_MOST_LANGUAGES])
    if missing := set(languages.split("+")) - set(installed):
        raise UnreadPageError(f"tesseract lacks the language {', '.join(sorted(missing)) or 'eng'}; install it")
    white = Image.new("RGBA", image.size, "white")
    bitmap = io.BytesIO()
    Image.alpha_composite(white, image.convert("RGBA")).convert("L").save(bitmap, "PPM")
    # Mode 1 also turns a page that was scanned sideways.
    command = ["tesseract", "-", "-", "-l", languages, "--psm", "1" if "osd" in installed else "3", "tsv"]
    done = subprocess.run(
        command, input=bitmap.getvalue(), capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"}
    )
    source.progressed()
    if done.returncode != 0:
        raise UnreadPageError(f"tesseract failed ({' '.join(done.stderr.decode(errors='replace').split())[-120:]})")
    rows = [line.split("\t") for line in done.stdout.decode(errors="replace").splitlines()[1:]]
    found = [row for row in rows if len(row) == 12 and row[11].strip()]
    if found and statistics.median(float(row[10]) for row in found) >= _LEAST_CONFIDENCE:
        return "\n\n".join(_paragraph(list(words)) for _, words in groupby(found, lambda row: row[2:4]))
    if len(found) >= _A_PAGE_OF_WORDS:
        raise UnreadPageError(f"tesseract cannot make it out as {languages}; install its language, or scan it again")
    return ""


def _paragraph(words: list[list[str]]) -> str:
    """Tesseract's rows give a word's line in column 4, its box in 6 to 9, and its text in 11."""
    lines = [list(line) for _, line in groupby(words, lambda row: row[4])]
    tabular = any(
        int(right[6]) - int(left[6]) - int(left[8]) > _COLUMN_GAP * max(int(left[9]), int(right[9]))
        for line in lines
        for left, right in pairwise(line)
    )
    texts = [unwrapped(word[11] for word in line) for line in lines]
    if len(texts) == 1 and not tabular and _HEADING.fullmatch(texts[0]):
        return f"## {texts[0]}"
    return (
        "\n\n".join(texts)
        if tabular
        else unwrapped(re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", "\n".join(texts)).split("\n"))
    )


@cache
def _installed_languages() -> list[str]:
    """With other scripts first, which reads them better and Latin no worse. Of very many, English must stay."""
    if shutil.which("tesseract") is None:
        raise UnreadPageError("it is a picture; install tesseract and index again")
    listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout.splitlines()[1:]
    return sorted(listed, key=lambda each: (each == "eng") == (len(listed) <= _MOST_LANGUAGES + 1))
