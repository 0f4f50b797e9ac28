"""Which language a text is in, which decides the models that can read it."""

import re

import py3langid
import regex

_OTHER_SCRIPT = regex.compile(r"[\p{L}--[\p{Latin}\p{Greek}\p{Common}]]+|\p{Greek}{4,}", regex.V1)
_PROSE = regex.compile(r"(?<![\w.])(?:\p{Lu}?\p{Ll}+[,;:'’]?[ \n']){4,}+\p{Ll}*")
_ENGLISH = re.compile(r" (?:the|and|that|with|are|this|from|you|which|or|if|not|when|can)(?= )")
_SAMPLE = 2000
_ENOUGH_PROSE = 40
_LEAD_OVER_ENGLISH = 12
"""In log odds. Jargon and code look a little like many languages, and each costs a second set of models."""


def language_of(text: str) -> str:
    """An ISO 639 code. Code, figures and bare names have no language, and count as English."""
    text = text[:_SAMPLE]
    if foreign := other_script(text):
        return str(py3langid.classify(foreign)[0])
    if _is_plainly_english(text):
        return "en"
    prose = " ".join(run for run in _PROSE.findall(text) if sum(map(str.islower, run.split())) > 1)
    return "en" if len(prose) < _ENOUGH_PROSE or _is_plainly_english(prose) else _classify(prose)


def other_script(text: str) -> str:
    """The words that are not in Latin letters, if they are a real part of the text."""
    foreign = "" if text.isascii() else " ".join(_OTHER_SCRIPT.findall(text))
    return foreign if len(foreign.encode()) > 0.15 * len(text) else ""


def _is_plainly_english(text: str) -> bool:
    """Most text is settled by its small words, many times faster than by the classifier."""
    return len(_ENGLISH.findall(text)) * 80 >= len(text)


def _classify(prose: str) -> str:
    odds: dict[str, float] = dict(py3langid.rank(" ".join(dict.fromkeys(prose.split()))))
    odds["en"] += _LEAD_OVER_ENGLISH
    return max(odds, key=odds.__getitem__)
