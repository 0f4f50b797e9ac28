"""Text to search terms: stemmed words, identifiers whole and by parts, and character n-grams for CJK."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

ANALYSER = f"1-{Stemmer.version()}"
"""Changes whenever `terms` does, so that keyword indexes are built again."""

CJK = "\u1100-\u11ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
# Combining marks are no word characters to `re`, though Indic and Arabic words are full of them.
_LETTER = rf"(?:[^\W_{CJK}]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e])"
_TOKEN = re.compile(rf"[{CJK}]+|{_LETTER}+(?:(?:[-_.']|::|(?<=\d),(?=\d{{3}})){_LETTER}+)*(?:\+\+|#)?")
_PART = re.compile(rf"{_LETTER}+")
_IS_CJK = re.compile(rf"[{CJK}]")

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
_stem = Stemmer.Stemmer("english").stemWord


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


def terms(text: str) -> list[str]:
    """Every term of the text, with repeats."""
    # Chinese has no spaces, so its long pieces would fill the memory and never come again.
    return _analysed(text) if has_cjk(text) else list(chain.from_iterable(map(_remembered, text.split())))


def content_terms(text: str) -> list[str]:
    """The terms that say what the text is about: those of function and question words are left out."""
    kept = (word for word in words(_STOP_PHRASES.sub(" ", text)) if word.removesuffix("'s") not in STOP_WORDS)
    return terms(" ".join(kept))


def _analysed(piece: str) -> list[str]:
    return [term for word in words(piece) for term in _terms_of(word)]


# Most of what stands between two spaces has been seen before.
_remembered = lru_cache(maxsize=100_000)(_analysed)


@lru_cache(maxsize=20_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if word.isascii() and word.isalnum():
        return (_stem(word),)
    if has_cjk(word):
        return (*word, *(word[at : at + 2] for at in range(len(word) - 1)))
    word = word.removesuffix("'s").replace(",", "")
    parts = _PART.findall(word)
    if word.endswith("n't"):
        return (word,)
    stems = tuple(_stem(part) for part in parts)
    return stems if parts == [word] else ("".join(parts) if "-" in word else word, *stems)
