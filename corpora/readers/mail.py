"""E-mail, with its attachments as further sections of the same document."""

import email
import email.policy
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from email.message import MIMEPart

from oxmsg import Message
from selectolax.lexbor import LexborHTMLParser

from corpora.document import Reading, storable_metadata
from corpora.readers.html import page_as_markdown
from corpora.readers.kinds import is_readable, read
from corpora.readers.source import Source
from corpora.readers.tables import one_line
from groundwell.errors import InvalidInputError

_DEEPEST = 5
_TEXTS = {"text/plain": "more of the letter.txt", "text/html": "more of the letter.html"}
_Attachment = tuple[str, bytes | None]


def read_eml(source: Source) -> Reading:
    message = email.message_from_bytes(source.data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
    if message.get_content_type() in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
        raise InvalidInputError("is encrypted; save a decrypted copy")
    headers = {name: str(message[name] or "") for name in ("Subject", "From", "To", "Cc", "Date")}
    # The HTML form keeps a table's columns apart.
    part = message.get_body(("html", "plain"))
    body = "" if part is None else _text_of(part)
    if part is not None and part.get_content_subtype() == "html":
        body = page_as_markdown(LexborHTMLParser(body))
    return _letter(source, headers, body, _attached(message, part))


def read_msg(source: Source) -> Reading:
    message = Message.load(source.data)
    headers = {
        "Subject": message.subject,
        "From": message.sender or "",
        "To": ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients),
        "Date": message.sent_date.isoformat() if message.sent_date else "",
    }
    body = page_as_markdown(LexborHTMLParser(message.html_body)) if message.html_body else message.body or ""
    attached = ((each.file_name or "a message", each.file_bytes) for each in message.attachments)
    return _letter(source, headers, body, attached)


def _text_of(part: MIMEPart) -> str:
    data = part.get_payload(decode=True)
    return (
        str(part.get_content())
        if part.get_content_charset()
        else Source("", data if isinstance(data, bytes) else b"").text()
    )


def _attached(message: MIMEPart, body: MIMEPart | None) -> Iterator[_Attachment]:
    """Pictures shown within the letter are left out: they are mostly logos."""
    if message.get_content_type() == "message/rfc822":
        yield "message.eml", message.get_content().as_bytes()
    elif message.is_multipart():
        parts = list(message.iter_parts())
        # Of several forms of one letter, only the form that holds the body counts.
        chosen = (
            [part for part in parts if any(each is body for each in part.walk())]
            if message.get_content_subtype() == "alternative"
            else []
        )
        for part in chosen or parts:
            if isinstance(part, MIMEPart):
                yield from _attached(part, body)
    elif message is not body and message.get_content_type() in _TEXTS and not message.get_filename():
        yield _TEXTS[message.get_content_type()], _text_of(message).encode("utf-8-sig", "replace")
    elif message is not body and (name := message.get_filename()):
        data = message.get_payload(decode=True)
        if isinstance(data, bytes) and not (message.get_content_maintype() == "image" and message["Content-ID"]):
            yield name, data


def _letter(source: Source, headers: dict[str, str], body: str, attached: Iterable[_Attachment]) -> Reading:
    fields = {name: one_line(value) for name, value in headers.items() if value}
    subject = fields.pop("Subject", "")
    parts = [f"# {subject}" if subject else "", "\n".join(f"{name}: {value}" for name, value in fields.items()), body]
    problems = []
    for name, data in attached:
        parts.append(f"## Attachment: {one_line(name)}")
        if data is None or source.depth >= _DEEPEST:
            problems.append(f"attachment {name}: is embedded, and cannot be reached; save it as a file")
        elif is_readable(name):
            inner = read(replace(source, name=name, data=data, depth=source.depth + 1))
            if any(document.readers is not None for document in inner.documents):
                inner = Reading(problems=["names readers of its own, and was left out; save it as a file"])
            parts += [re.sub(r"(?m)^(#{1,4}) ", r"##\1 ", document.text) for document in inner.documents]
            problems += [f"attachment {name}: {problem}" for problem in inner.problems]
        source.progressed()
    metadata = storable_metadata({name.lower(): value for name, value in fields.items()})
    return source.reading("\n\n".join(filter(None, parts)).replace("\f", "").strip(), problems, metadata=metadata)
