"""Units by their spellings, each as a multiple of its dimension's base."""

import re
from typing import NamedTuple

from audit.report import FactKind


class Unit(NamedTuple):
    kind: FactKind
    dimension: str
    size: float = 1.0


_DAY = 86_400
_SPELLINGS: dict[Unit, str] = {
    Unit("percentage", "percent"): "%|％|percent|per cent|百分之",
    Unit("money", "dollar"): "$|US$|USD|dollar|美元",
    Unit("money", "dollar", 0.01): "cent|美分",
    Unit("money", "euro"): "€|EUR|euro|欧元",
    Unit("money", "pound"): "£|GBP|英镑",
    Unit("money", "yuan"): "¥|￥|CNY|RMB|yuan|元|人民币",
    Unit("money", "franc"): "CHF|franc",
    Unit("duration", "second", 0.001): "ms|millisecond|毫秒",
    Unit("duration", "second"): "sec|second|秒",
    Unit("duration", "second", 60): "min|minute|分钟",
    Unit("duration", "second", 3600): "h|hr|hour|小时|个小时",
    Unit("duration", "second", _DAY): "day|calendar day|business day|working day|天|日|个工作日|工作日|个自然日",
    Unit("duration", "second", 7 * _DAY): "week|周|星期|个星期",
    Unit("duration", "month"): "month|个月",
    Unit("duration", "month", 12): "yr|year|年|岁",
    Unit("quantity", "byte"): "byte|字节",
    Unit("quantity", "byte", 1e3): "KB|kilobyte",
    Unit("quantity", "byte", 1e6): "MB|megabyte",
    Unit("quantity", "byte", 1e9): "GB|gigabyte",
    Unit("quantity", "byte", 1e12): "TB|terabyte",
    Unit("quantity", "gram", 0.001): "mg|milligram|毫克",
    Unit("quantity", "gram"): "g|gram|克",
    Unit("quantity", "gram", 453.592): "lb",
    Unit("quantity", "gram", 1e3): "kg|kilogram|公斤|千克",
    Unit("quantity", "gram", 1e6): "tonne|ton|吨",
    Unit("quantity", "metre", 0.001): "mm|millimetre|millimeter|毫米",
    Unit("quantity", "metre", 0.01): "cm|centimetre|centimeter|厘米",
    Unit("quantity", "metre", 0.0254): "inch|inches|英寸",
    Unit("quantity", "metre", 0.3048): "ft|foot|feet|英尺",
    Unit("quantity", "metre"): "m|metre|meter|米",
    Unit("quantity", "metre", 1e3): "km|kilometre|kilometer|公里|千米",
    Unit("quantity", "metre", 1609.344): "mile|英里",
    Unit("quantity", "litre", 0.001): "ml|millilitre|milliliter|毫升",
    Unit("quantity", "litre"): "litre|liter|升",
    Unit("quantity", "celsius"): "°C|℃|degrees Celsius|摄氏度",
    Unit("quantity", "fahrenheit"): "°F|degrees Fahrenheit|华氏度",
}
UNITS = {
    spelling + plural: unit
    for unit, spellings in _SPELLINGS.items()
    for spelling in spellings.casefold().split("|")
    for plural in (("", "s") if spelling.isascii() and spelling.isprintable() and len(spelling) > 1 else ("",))
} | {"ms": Unit("duration", "second", 0.001)}


def any_of(spellings: list[str]) -> str:
    """A pattern that prefers the longest spelling."""
    return "|".join(re.escape(each) for each in sorted(spellings, key=len, reverse=True))
