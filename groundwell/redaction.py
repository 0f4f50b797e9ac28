"""Takes secrets and a machine's details out of text and JSON."""

import json
import re
from collections.abc import Callable
from typing import Any

from groundwell.text.unicode import encodable

Mask = Callable[[str], str]

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret|(?:api|access|private|secret)[-_ ]?key|credential)s?|token|authorization"
    r"|(?:set[-_])?cookie"
)
_IS_SECRET_NAME = re.compile(rf"(?:{_SECRET_NAME})$", re.IGNORECASE)
_SECRET = re.compile(
    "|".join(
        [
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
            r"(?<=(?ai:\bbearer ))(?=[\w.~+/-]{0,64}?[\d_.-]\w|\w{20})[\w.~+/-]{8,}+=*",
            r"(?a:(?<![\w-])(?:(?:sk|pk|rk|gw|hf|gh[opsu]|github_pat|glpat|xox[abp])[-_](?=[\w-]{0,64}?[\dA-Z])[\w-]{16,}"
            r"|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+))",
            r"(?<=://)[^\s/:]{0,100}+:[^\s/]{1,200}(?=@)",
            r"(?<=[Cc]ookie: )[\w.-]++=[^\s\"';]*+(?:; ?[\w.-]++=[^\s\"';]*+)++",
            r"(?<![A-Za-z0-9+/])(?=[A-Za-z+/]{0,80}\d)(?=[a-z0-9+/]{0,80}[A-Z])[A-Za-z0-9+/]{80,}+={0,2}",
            r"(?<![A-Za-z0-9_/.:-])/(?:home|Users|root|tmp|var|opt|srv|mnt|private|usr|work)/[\w.@+/-]*[\w/]",
            r"\b[A-Z]:\\+(?:Users|Windows|Program)[^\s\"']*",
            r"Traceback \(most recent call last\):(?:\r?\n[ \t][^\r\n]*)*+",
            r"(?:\r?\n[ \t]+at [^\n]*?:\d+\)?(?=\r?\n|\Z))+",
        ]
    )
)
# After a colon, a word is prose unless it is quoted or has a digit or a sign in it.
_ASSIGNED = re.compile(
    rf"(?P<name>(?:{_SECRET_NAME})(?:\\?[\"'])?[ \t]*+(?:(?P<colon>:)|=)[ \t]*+(?P<quote>\\?[\"'])?+"
    r"(?:(?:Basic|Bearer|Token) )?)(?!\[redacted)"
    r"(?P<value>(?(quote)(?:(?!(?P=quote))\\?.)++"
    r"|(?(colon)(?=[a-z]{0,99}[\d_@#$%!*+/=-]\S|[a-z]{1,99}\d|(?<=Basic )))[^\s&\"',;]*[^\s&\"',;.]))",
    re.IGNORECASE,
)
_JSON_TEXT = re.compile(r'("(?:[^"\\]++|\\.)*+")(?=(\s*+:)?)')


def is_secret_name(name: str) -> bool:
    return _IS_SECRET_NAME.search(name) is not None


def _blank(_: str) -> str:
    return "[redacted]"


def redacted(value: Any, longest: int | None = None, mask: Mask = _blank) -> Any:
    """Plain JSON of the same shape, in which no text is longer than `longest`. `mask` names what is taken out."""
    if isinstance(value, dict):
        return {
            name: _hidden(each, mask) if is_secret_name(str(name)) else redacted(each, longest, mask)
            for name, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [redacted(each, longest, mask) for each in value]
    return redacted_text(value, longest, mask) if isinstance(value, str) else value


def _hidden(value: Any, mask: Mask) -> Any:
    if isinstance(value, dict):
        return {name: _hidden(each, mask) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_hidden(each, mask) for each in value]
    return value if isinstance(value, bool | None) else mask(str(value))


def redacted_text(text: str, longest: int | None = None, mask: Mask = _blank) -> str:
    """Text that is JSON stays JSON, unless it is cut."""
    hides_one = False

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Of a name that comes twice only the last value is read, so a secret may hide in the other."""
        nonlocal hides_one
        found = dict(pairs)
        hides_one |= any(each is not found[name] and redacted({name: each}) != {name: each} for name, each in pairs)
        return found

    try:
        tree = json.loads(text, object_pairs_hook=fields) if text.startswith(("{", "[")) else None
        clean = tree and redacted(tree, None, mask)
    except (ValueError, RecursionError):
        tree = None
    if tree is None:
        text = _SECRET.sub(lambda found: mask(found[0]), text)
        text = _ASSIGNED.sub(lambda found: found["name"] + mask(found["value"]), text)
    else:
        text = _written(clean) if hides_one or clean != tree else text
        text = _JSON_TEXT.sub(lambda found: _redacted_name(found[1], mask) if found[2] else found[1], text)
    return text if longest is None or len(text) <= longest else f"{text[: longest - 1]}…"


def _redacted_name(written: str, mask: Mask) -> str:
    name, count = _SECRET.subn(lambda found: mask(found[0]), json.loads(written))
    return _written(name) if count else written


def _written(value: Any) -> str:
    return encodable(json.dumps(value, ensure_ascii=False))
