"""Which language a text is in, which decides the models that can read it."""

import py3langid
import regex

_OTHER_SCRIPT = regex.compile(r"[\p{L}--[\p{Latin}\p{Greek}\p{Common}]]+|\p{Greek}{4,}", regex.V1)
_PROSE = regex.compile(r"(?<![\w.])(?:\p{Lu}?\p{Ll}+[,;:'’]?[ \n']){4,}+\p{Ll}*")
_ENGLISH = regex.compile(r" (?:the|and|that|with|are|this|from|you|which|be) ")
_SAMPLE = 2000
_ENOUGH_PROSE = 40


def language_of(text: str) -> str:
    """An ISO 639 code. Code, figures and bare names have no language, and count as English."""
    text = text[:_SAMPLE]
    foreign = "" if text.isascii() else " ".join(_OTHER_SCRIPT.findall(text))
    if len(foreign.encode()) > 0.15 * len(text):
        return _classify(foreign)
    if len(_ENGLISH.findall(text)) * 120 >= len(text):  # Most text is settled here, ten times as fast.
        return "en"
    prose = " ".join(_PROSE.findall(text))
    return _classify(prose) if len(prose) >= _ENOUGH_PROSE else "en"


def _classify(text: str) -> str:
    return str(py3langid.classify(text)[0])
