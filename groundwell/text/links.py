"""Web addresses, as people write them in a sentence."""

import re

_LINK = re.compile(r"https?://(?:[^\s<>\"()，。？！；、“”（）]|\([^\s()]*\))+(?<![.,;:!?'\]])", re.IGNORECASE)


def links_in(text: str) -> list[str]:
    return list(dict.fromkeys(_LINK.findall(text)))


def without_links(text: str) -> str:
    return _LINK.sub("", text).strip() or text
