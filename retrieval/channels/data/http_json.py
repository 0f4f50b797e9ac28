"""Sends a declared HTTP request, and picks what matters out of its JSON."""

import json
from typing import Any
from urllib.parse import quote

from groundwell.errors import InvalidInputError, ToolError
from retrieval.channels.data.options import HttpOptions, placeholders

_MOST_BYTES = 5_000_000


async def send(options: HttpOptions, values: dict[str, Any]) -> tuple[int, bytes]:
    """The status and body. Any failure but a 404 is raised."""
    import httpx

    from retrieval.channels.transfer import transfer

    template = options.url.get_secret_value()
    named = {name: _written(values[name]) for name in placeholders(template)}
    if any(not each.strip(".") for each in named.values()):
        raise InvalidInputError("An argument is empty or only dots, which would lead to another address.")
    url = httpx.URL(template.format_map({name: quote(each, safe="") for name, each in named.items()}))
    rest = {name: value for name, value in values.items() if name not in named}
    headers = {"accept": "application/json"} | {name: each.get_secret_value() for name, each in options.headers.items()}
    if options.method == "GET":
        received = await transfer("GET", url.copy_merge_params(rest) if rest else url, _MOST_BYTES, headers=headers)
    else:
        received = await transfer(options.method, url, _MOST_BYTES, headers=headers, json=rest)
    return received.status, b"" if received.status == httpx.codes.NOT_FOUND else received.or_raise()


def picked(options: HttpOptions, body: bytes) -> Any:
    try:
        tree = json.loads(body or "null")
    except (ValueError, RecursionError) as error:
        raise ToolError("Its reply is not JSON.") from error
    try:
        for name in options.select.split(".") if options.select and tree is not None else ():
            tree = tree[int(name) if isinstance(tree, list) else name]
        if not options.fields or tree is None:
            return tree
        return [_fields(options, each) for each in tree] if isinstance(tree, list) else _fields(options, tree)
    except (LookupError, TypeError, ValueError) as error:
        raise ToolError("Its reply lacks what select or fields name.") from error


def _fields(options: HttpOptions, record: Any) -> dict[str, Any]:
    return {name: _filled(template, record) for name, template in options.fields.items()}


def _filled(template: str, record: Any) -> Any:
    """A value that stands alone keeps its type, and a text made of a null is null."""
    values = {}
    for path in placeholders(template):
        values[path] = record
        for name in path.replace("]", "").split("["):
            values[path] = values[path][int(name) if isinstance(values[path], list) else name]
    if None in values.values():
        return None
    return values[template[1:-1]] if template[1:-1] in values else template.format_map(record)


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
