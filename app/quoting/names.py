"""Finds names: by their capitals in English, and by a tagger in Chinese."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from groundwell.text.terms import CJK, content_terms, fold, has_cjk, terms

_PIECE = re.compile(rf"[{CJK}]+|[^\W_{CJK}]+|[.?!:;,|>\n。？！：；，]")
_CHINESE_NAME_TAGS = ("nr", "ns", "nt")
_WEEKDAY = re.compile("(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?")
_COMMON_PREFIX = 5


Name = tuple[str, ...]
"""A name, word by word."""


class Token(NamedTuple):
    word: str
    term: str
    content: bool
    name: bool


@lru_cache(maxsize=4096)
def tokens_of(text: str) -> list[Token]:
    """A capital that opens a sentence shows no name."""
    tokens: list[Token] = []
    for piece in _PIECE.findall(re.sub(r"['’]s\b", "", text)):
        if has_cjk(piece):
            import rjieba  # Its dictionary takes a tenth of a second to load.

            for word, tag in rjieba.tag(piece):
                name = len(word) > 1 and tag.startswith(_CHINESE_NAME_TAGS)
                tokens.append(Token(word, word, tag[0] in "nv" and bool(content_terms(word)), name))
        else:
            opens = not tokens or tokens[-1].word in ".?!>\n"
            content = bool(content_terms(piece))
            acronym = len(piece) > 1 and piece.isupper()
            capital = (
                piece.isalpha()
                and not _WEEKDAY.fullmatch(piece)
                and (acronym or (content and len(piece) > 1 and piece[opens:] != piece[opens:].lower()))
            )
            tokens.append(Token(piece, "".join(terms(piece)) or piece, content or capital, capital))
    return tokens


def names_by_capitals(question: str) -> list[Name]:
    """Capitals show nothing in a question where even the small words have them."""
    tokens = tokens_of(question)
    latin = [token for token in tokens[1:] if token.word.isalpha() and not has_cjk(token.word)]
    shouted = all(token.word[0].isupper() for token in latin) and any(not content_terms(token.word) for token in latin)
    runs = groupby(tokens, lambda token: token.name and (not shouted or has_cjk(token.word)))
    return [tuple(token.word for token in run) for named, run in runs if named]


def names_known_to(question: str, texts: Sequence[str]) -> list[Name]:
    """The question's words that the texts write only with a capital: "lisbon" in a keyword query."""
    spellings = [word for text in texts for word in re.findall(r"[^\W\d_]+", text)]
    known = {word.lower() for word in spellings if word.istitle()} - set(spellings)
    return [(token.word,) for token in tokens_of(question) if token.content and token.word.lower() in known]


def mentions(text: str, name: Name) -> bool:
    """By any of its words ("Allen"), a form of one ("Portugal's", "Portuguese"), or by initials."""
    folded, stems, initials = _forms(text)
    for word in name:
        if has_cjk(word):
            if any(word[at : at + 2] in folded for at in range(len(word) - 1)):
                return True
        elif _plain("".join(terms(word)))[:_COMMON_PREFIX] in stems or (
            word.isupper() and len(word) > 1 and word in initials
        ):
            return True
    return len(name) > 1 and "".join(word[0] for word in name).casefold() in stems


@lru_cache(maxsize=1024)
def _forms(text: str) -> tuple[str, frozenset[str], str]:
    initials = "".join(
        word[0] if word[0].isupper() else " " * bool(content_terms(word)) for word in re.findall(r"\w+", text)
    )
    return fold(text), frozenset(_plain(term)[:_COMMON_PREFIX] for term in terms(text)), initials


def _plain(word: str) -> str:
    return (
        word
        if word.isascii()
        else "".join(each for each in unicodedata.normalize("NFD", word) if not unicodedata.combining(each))
    )
