"""The stem of a word, by the Snowball stemmer of its language."""

import re
import unicodedata
from functools import cache

import Stemmer

STEMMED = (
    *("en", "ar", "ca", "da", "de", "el", "es", "eu", "fi", "fr", "ga", "hi", "hu", "hy"),
    *("id", "it", "lt", "ne", "nl", "no", "pt", "ro", "ru", "sr", "sv", "ta", "tr"),
)
"""Text in any other language is stemmed as English, which leaves all but its English words alone."""

_LATIN_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_STRUCK = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def stem(word: str, language: str) -> str:
    """A stem that is not English names its language, so that it never meets an English word of the same spelling."""
    if language == "en" or language not in STEMMED or any(map(str.isdigit, word)):
        return str(_stemmer("en").stemWord(unaccented(word)))
    return f"{language}:{unaccented(_stemmer(language).stemWord(word))}"


def unaccented(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", word))).translate(_STRUCK)


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language)
