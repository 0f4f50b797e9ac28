"""Text to search terms: stemmed words, identifiers whole and by parts, and n-grams for scripts without spaces."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import TypeVar

import regex
import Stemmer

from groundwell.text.stems import stem, unaccented

ANALYSER = f"2-{Stemmer.version()}"
"""Changes whenever `index_terms` does, so that keyword indexes are built again."""

A = TypeVar("A")
T = TypeVar("T")
Spellings = frozenset[str]
"""One term, as each of several languages stems it."""

CJK = "\u1100-\u11ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_THAI = "\u0e01-\u0e3a\u0e40-\u0e4e"
# Combining marks are no word characters to `re`, though Indic and Arabic words are full of them.
_LETTER = rf"(?:[^\W_{CJK}{_THAI}]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(rf"[{CJK}]+|[{_THAI}]+|{_LETTER}+(?:(?:[-_.']|::|(?<=\d),(?=\d{{3}})){_LETTER}+)*(?:\+\+|#)?")
_PART = re.compile(rf"{_LETTER}+")
_IS_CJK = re.compile(rf"[{CJK}]")
_IS_THAI = re.compile(f"[{_THAI}]")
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
_ASKING = re.compile("请问|为什么|什么时候|什么|怎么样|怎么|怎样|如何|多少|多久|多长|哪里|哪些|哪个|哪一|是否|我们")
_STOP_PHRASES = re.compile(f"{_ASKING.pattern}|[的了吗呢吧是谁哪我]")
_ACRONYM = re.compile(r"\b[A-Z]{2,}\b")
_LONGEST_REMEMBERED = 40
_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{31}")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|none|neither|nor|without)\b|n't\b|\bnon-|[不没无未]|非(?!常)|禁止")


def fold(text: str) -> str:
    """The form in which two spellings of one text compare equal."""
    return _normalised(text).casefold().replace("’", "'").replace("\xad", "")


def _normalised(text: str) -> str:
    """A run of marks longer than any script needs is parted, since sorting it takes the square of its length."""
    return text if text.isascii() else unicodedata.normalize("NFKC", _MARKS.sub("\\g<0>\u034f", text))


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
    kept = (word for word in words(_STOP_PHRASES.sub(" ", text)) if not _is_function_word(word))
    return [term for word in kept for term in _terms_of(word, language)]


def query_terms(query: str, languages: Sequence[str]) -> list[Spellings]:
    """Each term in the spellings that those languages give it, since a few words do not tell their own language.

    "IT" and "WHO" are no function words, and a Chinese particle may be part of a word.
    """
    acronyms = () if query.isupper() else {each.lower() for each in _ACRONYM.findall(query)}
    kept = [word for word in words(_ASKING.sub(" ", query)) if word in acronyms or not _is_function_word(word)]
    return [term for word in kept or words(query) for term in _spellings(word, tuple(languages))]


def index_terms(text: str, language: str) -> list[str]:
    """All that the text is found by: its terms, its identifiers parted and joined, and its words without accents."""
    return list(chain.from_iterable(map(_remembered, text.split(), repeat(language))))


def _is_function_word(word: str) -> bool:
    return word.removesuffix("'s") in STOP_WORDS


def _for_short_words(size: int, analyse: Callable[[str, A], T]) -> Callable[[str, A], T]:
    """Remembers results. A long run, as Chinese has, would fill the memory and never come again."""
    remembered: Callable[..., T] = lru_cache(maxsize=size)(analyse)
    return lambda word, how: (remembered if len(word) <= _LONGEST_REMEMBERED else analyse)(word, how)


def _analysed(piece: str, language: str) -> list[str]:
    found = terms(piece, language)
    if "_" in piece or "'" in fold(piece):
        joined = (word.removesuffix("'s") for word in words(piece) if not word.endswith("n't"))
        found += [stem(re.sub("[_']", "", word), language) for word in joined if re.fullmatch(r"\w+[_']\w+", word)]
    for part in _PART.findall(_normalised(piece)):
        if not part.isascii():
            found += {stem(unaccented(fold(part)), language)} - {stem(fold(part), language)}
        elif len(part) <= _LONGEST_IDENTIFIER and _HAS_HUMPS.search(part):
            found += [stem(hump.lower(), language) for hump in _HUMP.findall(part) if len(hump) > 1]
    return found


# Most of what stands between two spaces has been seen before.
_remembered = _for_short_words(100_000, _analysed)


@partial(_for_short_words, 10_000)
def _spellings(word: str, languages: tuple[str, ...]) -> tuple[Spellings, ...]:
    return tuple(map(frozenset, zip(*(_terms_of(word, language) for language in languages), strict=True)))


@partial(_for_short_words, 20_000)
def _terms_of(word: str, language: str) -> tuple[str, ...]:
    if word.isascii() and word.isalnum():
        return (stem(word, language),)
    if has_cjk(word):
        return (*word, *_grams(word, 2))
    if _IS_THAI.match(word):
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
