"""Rows and records as evidence. They are JSON, so that the audit reads each value by its row, field and type."""

import json
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from groundwell.text.terms import has_cjk
from groundwell.tools import Arguments

_A_KEY = re.compile(r"[\w@.+/-]{1,40}")


def as_json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False).encode(errors="replace").decode()


def not_found(arguments: Arguments, question: str) -> str:
    """Only what looks like a key is repeated, or a caller could have any sentence stand as the company's."""
    keys = [f"{name.replace('_', ' ')} {value}" for name, value in arguments.items() if _A_KEY.fullmatch(str(value))]
    if has_cjk(question):
        return f"未找到 {'、'.join(keys)} 的记录。" if keys else "未找到记录。"
    return f"No record was found for {' and '.join(keys)}." if keys else "No record was found."


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return None
    if isinstance(value, float):
        return float(f"{value:.15g}")  # Beyond that, the digits are only those of binary rounding.
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    if isinstance(value, bytes | memoryview):
        return f"{len(value)} bytes of binary data"
    return value if isinstance(value, str | int | float | None) else str(value)
