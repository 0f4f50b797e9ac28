"""The kinds of image that chat models take."""

import re

_SIGNATURE = re.compile(rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<webp>RIFF....WEBP)", re.DOTALL)


def image_kind(image: bytes) -> str | None:
    found = _SIGNATURE.match(image)
    return found.lastgroup if found else None
