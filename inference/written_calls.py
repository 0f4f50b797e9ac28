"""Tool calls that a model wrote as text, in the format that it was trained on, and that its server passed on."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from groundwell import Call

OPENING = (
    r"<\|?(?:tool_calls?|execute_tool|function_calls?|tool_use|python_tag)\|?>|<function=|\[TOOL_CALLS\]|<｜tool▁call"
    r"|```tool_(?:code|call)"
)
UNREADABLE = Call("")
"""Stands for a call that was begun and cannot be understood."""

_DEEPEST = 32
_OPENS = re.compile(rf"{OPENING}|\A\s*(?:```json\s*)?(?=\[?\s*\{{\s*\"name\":[^{{]*\"(?:arguments|parameters)\":)")
_CLOSES = re.compile(r"<\|?/\|?(?:tool_calls?|execute_tool|function\w*|tool_use)\|?>|<tool_call\|>|<\|eom_id\|>|```")
_NAMED = re.compile(r"(?:call:)?([\w.-]+)(?:\[ARGS\]|>)?\s*(\{.*\})", re.DOTALL)
_TAGGED = re.compile(r"([\w.-]+)>\s*((?:<parameter=.*)?)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=(\w+)>(.*?)</parameter>", re.DOTALL)
_BARE = re.compile(r'<\|"\|>(?P<text>.*?)<\|"\|>|"(?:[^"\\]|\\.)*"|(?P<key>[A-Za-z_]\w*)(?=\s*:)', re.DOTALL)


def before_calls(text: str) -> str:
    opening = _OPENS.search(text)
    return text[: opening.start()] if opening else text


def calls_written_in(text: str) -> tuple[Call, ...]:
    """Empty only if no call is begun."""
    bodies = [_CLOSES.split(each)[0].strip() for each in _OPENS.split(text)[1:]]
    return tuple(call for body in bodies if body for call in _read(body)) or (UNREADABLE,) * bool(bodies)


def checked_call(name: object, arguments: dict[str, Any]) -> Call:
    """Raises ValueError for arguments that JSON in UTF-8 cannot hold, since the call has to be stored."""
    plain = json.loads(json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode())
    readable = isinstance(name, str) and name.isprintable() and _depth(plain) <= _DEEPEST
    return Call(str(name), plain) if readable else UNREADABLE


def _depth(tree: object) -> int:
    branches = list(tree.values()) if isinstance(tree, dict) else tree
    return 1 + max(map(_depth, branches), default=0) if isinstance(branches, list) else 0


def _read(body: str) -> list[Call]:
    for reader in (_as_json, _as_named_object, _as_tags, _as_python):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, KeyError, AttributeError, RecursionError):
            if calls := [checked_call(name, {**arguments}) for name, arguments in reader(body)]:
                return calls
    return [UNREADABLE]


def _as_json(body: str) -> Iterator[tuple[str, Any]]:
    tree, _ = json.JSONDecoder().raw_decode(body)
    for call in tree if isinstance(tree, list) else [tree]:
        arguments = call.get("arguments", call.get("parameters", call.get("args", {})))
        yield call.get("name") or call["tool"], json.loads(arguments) if isinstance(arguments, str) else arguments


def _as_named_object(body: str) -> Iterator[tuple[str, Any]]:
    """`call:name{key:<|"|>text<|"|>}`, whose keys are bare."""
    if named := _NAMED.fullmatch(body):
        quoted = _BARE.sub(lambda each: json.dumps(each[each.lastgroup]) if each.lastgroup else each[0], named[2])
        yield named[1], json.loads(quoted)


def _as_tags(body: str) -> Iterator[tuple[str, Any]]:
    if tagged := _TAGGED.fullmatch(body):
        yield tagged[1], {name: _typed(value.strip()) for name, value in _PARAMETER.findall(tagged[2])}


def _as_python(body: str) -> Iterator[tuple[str, Any]]:
    """`name(key="text")`. It is parsed, never run."""
    tree = ast.parse(body, mode="eval").body
    for call in tree.elts if isinstance(tree, ast.List) else [tree]:
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError("not a call by name, with named arguments")
        yield call.func.id, {each.arg: ast.literal_eval(each.value) for each in call.keywords}


def _typed(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value
