"""Numbers as they are written: in digits, in English words and in Chinese."""

import re

from text_to_num import text2num

_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    "(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_LARGE = "hundred|thousand|million|billion"
ORDINALS = {
    name: rank
    for rank, name in enumerate(
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"],
        start=1,
    )
}
_OTHER_WORDS = ORDINALS | {"twice": 2, "dozen": 12, "half": 0.5, "half a": 0.5, "half an": 0.5, "a": 1, "an": 1}
SCALES = {
    "dozen": 12.0, "hundred": 1e2,
    "thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6, "m": 1e6, "billion": 1e9, "bn": 1e9,
    "b": 1e9, "trillion": 1e12, "千": 1e3, "万": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8, "万亿": 1e12,
}  # fmt: skip

_DECIMAL_COMMA = r"(?<![\d,])(?:\d{1,3}(?:\.\d{3}){1,9}|\d{1,9}),\d\d?(?![\d]|,\d)"
_BARE_POINT = r"(?<![^\s(:<>=≤≥~$€£−-])\.\d{1,30}(?!\d|\.\d)"
# These may as well be a version or a list of figures, unless they end in zeros or have a space that does not break.
DOTTED_GROUPS = r"[1-9]\d{0,2}(?:\.\d{3}){1,8}\.000(?!\d|\.\d)"
_SPACED_GROUPS = (
    r"(?<![\d.,] )[1-9]\d{0,2}(?:(?:[\xa0\u2009\u202f]\d{3}){1,9}|(?: \d{3}){0,4} 000(?: \d{3}){0,4})(?:,\d\d?)?(?!\d)"
)
_COMMA_GROUPS = r"\d{1,3}(?:(?:,\d\d){1,4},000(?!\d)|(?:,\d{3}(?!\d)){1,9})"
DIGITS = (
    rf"(?:{_DECIMAL_COMMA}|{_BARE_POINT}|{DOTTED_GROUPS}"
    rf"|(?:{_SPACED_GROUPS}|{_COMMA_GROUPS}|\d{{1,30}})(?:[.．]\d{{1,30}})?)"
)
CHINESE = "[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,24}(?:点[零〇一二三四五六七八九]{1,12})?"
MIXED = "(?:[0-9]{1,4}亿[0-9]{1,4}万|(?:[0-9]{1,4}亿)?[0-9]{1,4}万[0-9]千)(?![米克瓦])"
WORDS = (
    rf"(?<![a-z])(?:(?:{_SMALL}|a(?=[ ](?:{_LARGE})))"
    rf"(?:(?:(?<=ty)[ -]|(?<=dred|sand|lion)[ ](?:and[ ])?)(?:{_SMALL})(?![a-z])|[ ](?:{_LARGE})){{0,20}}"
    rf"(?:(?<!dred|sand|lion) and a half|(?<=ty)-(?!second)(?:{'|'.join(ORDINALS)}))?"
    rf"|half(?: an?)?|twice|dozen|{'|'.join(ORDINALS)})(?![a-z])"
)


def plain_digits(digits: str) -> str:
    """1,234.5 or 1.234,5 as 1234.5."""
    if re.fullmatch(f"{_DECIMAL_COMMA}|{DOTTED_GROUPS}|{_SPACED_GROUPS}", digits):
        return re.sub(r"[.\s]", "", digits).replace(",", ".")
    return re.sub(r"[,\s]", "", digits).replace("．", ".")


def parse_numeral(text: str) -> float | None:
    """The number that a match of `DIGITS`, `WORDS`, `CHINESE` or `MIXED` stands for; None if it is ill-formed."""
    text = text.lower()
    try:
        if text[-1].isdecimal():
            return float(plain_digits(text))
        if tail := re.search(rf" and a (half)$|-({'|'.join(ORDINALS)})$", text):
            return float(text2num(re.sub("^a ", "one ", text[: tail.start()]), "en") + _OTHER_WORDS[tail[1] or tail[2]])
        if text.isascii():
            return float(_OTHER_WORDS.get(text) or text2num(re.sub("^a ", "one ", text), "en"))
        import cn2an  # It builds its tables on import, which most commands need not wait for.

        return float(cn2an.cn2an(text, "smart"))
    except (ValueError, KeyError):
        return None
