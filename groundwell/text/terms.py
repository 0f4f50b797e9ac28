"""Text to search terms: stemmed words, identifiers whole and by parts, and n-grams for scripts without spaces."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, repeat

import Stemmer

from groundwell.text.stems import stem, unaccented

ANALYSER = f"2-{Stemmer.version()}"
"""Changes whenever `index_terms` does, so that keyword indexes are built again."""

Spellings = frozenset[str]
"""One term, as each of several languages stems it."""

CJK = "\u1100-\u11ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
# Combining marks are no word characters to `re`, though Indic and Arabic words are full of them.
_LETTER = rf"(?:[^\W_{CJK}]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e])"
_TOKEN = re.compile(rf"[{CJK}]+|{_LETTER}+(?:(?:[-_.']|::|(?<=\d),(?=\d{{3}})){_LETTER}+)*(?:\+\+|#)?")
_PART = re.compile(rf"{_LETTER}+")
_IS_CJK = re.compile(rf"[{CJK}]")
_THAI = re.compile("[\u0e01-\u0e4e]")
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_HAS_HUMPS = re.compile(r"[a-z0-9][A-Z]|[A-Z][a-z]*[0-9]|[A-Z]{2}[a-z]{2}")
_LONGEST_IDENTIFIER = 64

STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        """a about all also am an and any are as at be been being but by can could did do does doing for from
        had has have having he her here him his how i if in into is it its many may me might much must my of on
        or our ours please s shall she should so some such than that the their them then there these they this
        those to us was we were what when where which while who whom whose why will with would you your""",
    )
)
_STOP_PHRASES = re.compile(
    "请问|为什么|什么时候|什么|怎么样|怎么|怎样|如何|多少|多久|多长|哪里|哪些|哪个|哪一|是否|我们|[的了吗呢吧是谁哪我]"
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|none|neither|nor|without)\b|n't\b|\bnon-|[不没无未]|非(?!常)|禁止")


def fold(text: str) -> str:
    """The form in which two spellings of one text compare equal."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("\xad", "")


def has_cjk(text: str) -> bool:
    return not text.isascii() and _IS_CJK.search(text) is not None


def is_negated(text: str) -> bool:
    return _NEGATION.search(fold(text)) is not None


def words(text: str) -> list[str]:
    """Folded words in order, unstemmed; a run of CJK characters counts as one."""
    return _TOKEN.findall(fold(text))


def terms(text: str, language: str = "en") -> list[str]:
    """Every term of the text, with repeats. The language changes their spelling, never their number or order."""
    return [term for word in words(text) for term in _terms_of(word, language)]


def content_terms(text: str, language: str = "en") -> list[str]:
    """The terms that say what the text is about: those of function and question words are left out."""
    return [term for word in _content_words(text) for term in _terms_of(word, language)]


def query_terms(query: str, languages: Sequence[str]) -> list[Spellings]:
    """Each term in the spellings that those languages give it, since a few words do not tell their own language."""
    return [term for word in _content_words(query) or words(query) for term in _spellings(word, tuple(languages))]


def index_terms(text: str, language: str) -> list[str]:
    """All that the text is found by: its terms, the humps of its identifiers, and its words without their accents."""
    # Chinese has no spaces, so its long pieces would fill the memory and never come again.
    if has_cjk(text):
        return _analysed(text, language)
    return list(chain.from_iterable(map(_remembered, text.split(), repeat(language))))


def _content_words(text: str) -> list[str]:
    return [word for word in words(_STOP_PHRASES.sub(" ", text)) if word.removesuffix("'s") not in STOP_WORDS]


def _analysed(piece: str, language: str) -> list[str]:
    found = terms(piece, language)
    for part in _PART.findall(unicodedata.normalize("NFKC", piece)):
        if not part.isascii():
            found += {stem(unaccented(fold(part)), language)} - {stem(fold(part), language)}
        elif len(part) <= _LONGEST_IDENTIFIER and _HAS_HUMPS.search(part):
            found += [stem(hump.lower(), language) for hump in _HUMP.findall(part) if len(hump) > 1]
    return found


# Most of what stands between two spaces has been seen before.
_remembered = lru_cache(maxsize=100_000)(_analysed)


@lru_cache(maxsize=10_000)
def _spellings(word: str, languages: tuple[str, ...]) -> tuple[Spellings, ...]:
    return tuple(map(frozenset, zip(*(_terms_of(word, language) for language in languages), strict=True)))


@lru_cache(maxsize=20_000)
def _terms_of(word: str, language: str) -> tuple[str, ...]:
    if word.isascii() and word.isalnum():
        return (stem(word, language),)
    if has_cjk(word):
        return (*word, *_grams(word, 2))
    if _THAI.search(word):
        return (*_grams(word, 2), *_grams(word, 3)) or (word,)
    word = word.removesuffix("'s").replace(",", "")
    parts = _PART.findall(word)
    if word.endswith("n't"):
        return (word,)
    stems = tuple(stem(part, language) for part in parts)
    if parts == [word]:
        return stems
    return (stem("".join(parts), language) if "-" in word else word, *stems)


def _grams(word: str, size: int) -> list[str]:
    return [word[at : at + size] for at in range(len(word) - size + 1)]
