"""How many tokens a text has for a chat model, whose tokenizer is not at hand."""

import re
from collections.abc import Sequence

from groundwell.text.terms import CJK
from inference.chat import Message

_A_TOKEN_AT_LEAST = re.compile(rf"[{CJK}]{{1,3}}|[^\W\d_{CJK}]+|\d{{1,3}}")
_SMALLEST_CONTEXT = 1000
_CONTEXTS = (1024, 2048, 4096, 8192, 16_384, 32_768)
_KEPT_FREE = 8


def most_tokens(text: str) -> int:
    """More than nearly any model needs."""
    return len(text.encode()) // 3


def was_cut(messages: Sequence[Message], counted: int, longest: int) -> bool:
    """Ollama drops older messages, and then the middle of the rest, with no error. Only its count of tokens tells.

    It keeps the first and the last message, or as much as fits. A count below that is no true count.
    `longest` is the highest count that the server has given, so its context is no smaller.
    """
    fewest = [len(_A_TOKEN_AT_LEAST.findall(each.text)) for each in messages]
    if min(fewest[0] + fewest[-1], _SMALLEST_CONTEXT) <= counted < sum(fewest):
        return True
    # Cut by too little to fall below the fewest, it fills a context to the brim.
    at_the_brim = any(abs(size - counted) <= _KEPT_FREE for size in _CONTEXTS if longest <= size + _KEPT_FREE)
    return at_the_brim and counted < sum(most_tokens(each.text) for each in messages) * 3 // 4
