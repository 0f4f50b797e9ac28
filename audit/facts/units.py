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
    Unit("percentage", "percent"): "%|％|percent|per cent|百分之|percentage point|个百分点",
    Unit("percentage", "percent", 0.01): "basis point",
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
    Unit("duration", "second", _DAY): "day|calendar day|天|日|个自然日",
    Unit("duration", "workday"): "business day|working day|workday|个工作日|工作日",
    Unit("duration", "second", 7 * _DAY): "week|周|星期|个星期",
    Unit("duration", "month"): "month|个月",
    Unit("duration", "month", 12): "yr|year|年|岁",
    Unit("duration", "month", 120): "decade",
    Unit("duration", "month", 1200): "century|centuries",
    Unit("quantity", "byte"): "byte|字节",
    Unit("quantity", "byte", 1e3): "KB|kilobyte",
    Unit("quantity", "byte", 1e6): "MB|megabyte",
    Unit("quantity", "byte", 1e9): "GB|gigabyte",
    Unit("quantity", "byte", 1e12): "TB|terabyte",
    Unit("quantity", "gram", 0.001): "mg|milligram|毫克",
    Unit("quantity", "gram"): "g|gram|克",
    Unit("quantity", "gram", 453.592): "lb|pound|磅",
    Unit("quantity", "gram", 28.3495): "oz|ounce",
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
    Unit("quantity", "litre", 1e3): "cubic metre|cubic meter|m³|立方米",
    Unit("quantity", "celsius"): "°C|° C|ºC|℃|degrees C|degrees Celsius|摄氏度",
    Unit("quantity", "fahrenheit"): "°F|° F|ºF|℉|degrees F|degrees Fahrenheit|华氏度",
    Unit("quantity", "watt"): "W|watt|瓦",
    Unit("quantity", "watt", 1e3): "kW|kilowatt|千瓦",
    Unit("quantity", "watt-hour", 1e3): "kWh",
    Unit("quantity", "volt"): "V|volt|伏",
    Unit("quantity", "hertz"): "Hz",
    Unit("quantity", "hertz", 1e3): "kHz",
    Unit("quantity", "hertz", 1e6): "MHz",
    Unit("quantity", "hertz", 1e9): "GHz",
    Unit("quantity", "bit rate", 1e3): "kbps",
    Unit("quantity", "bit rate", 1e6): "Mbps|Mbit/s",
    Unit("quantity", "bit rate", 1e9): "Gbps|Gbit/s",
    Unit("quantity", "speed"): "km/h|kph|kilometres per hour|kilometers per hour",
    Unit("quantity", "speed", 1.609344): "mph|miles per hour",
}
UNITS = {
    spelling + plural: unit
    for unit, spellings in _SPELLINGS.items()
    for spelling in spellings.casefold().split("|")
    for plural in (("", "s") if spelling.isascii() and spelling.isprintable() and len(spelling) > 1 else ("",))
} | {"ms": Unit("duration", "second", 0.001)}
_LOOSELY = {"workday": re.compile("(?i)(?<!calendar )day|天"), "pound": re.compile("(?i)pound")}


def may_mean(written: str, dimension: str) -> bool:
    """ "Days" may be business days, and "pounds" money."""
    return dimension in _LOOSELY and _LOOSELY[dimension].search(written) is not None


def converted(amount: float, dimension: str, wanted: str) -> float | None:
    """None where the two dimensions do not measure the same."""
    if (dimension, wanted) == ("celsius", "fahrenheit"):
        return amount * 1.8 + 32
    if (dimension, wanted) == ("fahrenheit", "celsius"):
        return (amount - 32) / 1.8
    return amount if dimension == wanted else None


def any_of(spellings: list[str]) -> str:
    """A pattern that prefers the longest spelling."""
    return "|".join(re.escape(each) for each in sorted(spellings, key=len, reverse=True))
