"""Log records as text or JSON, redacted either way."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Literal

from groundwell.redaction import redacted, redacted_text
from groundwell.tracing import LONGEST_TEXT

request_trace: ContextVar[str | None] = ContextVar("request_trace", default=None)
_FRAMES = 6


def as_text(record: logging.LogRecord) -> str:
    """In place of a stack trace, an error has the modules and lines that it came through."""
    text = redacted_text(record.getMessage(), LONGEST_TEXT)
    if record.exc_info and (error := record.exc_info[1]):
        places = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in traceback.walk_tb(error.__traceback__)]
        text += redacted_text(
            f": {type(error).__name__} at {' < '.join(places[::-1][:_FRAMES])}: {error}", LONGEST_TEXT
        )
    return text


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "trace_id": request_trace.get(),
            "message": as_text(record),
        }
        return json.dumps(line | redacted(getattr(record, "fields", {}), LONGEST_TEXT))


def log_as(kind: Literal["json", "text"] | None) -> None:
    """Ours, and the warnings of the libraries. Unless told, it is text only on a terminal."""
    if kind == "text" or (kind is None and sys.stderr.isatty()):
        return
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    for logger in (logging.getLogger(), logging.getLogger("groundwell")):
        logger.handlers = [handler]
    logging.captureWarnings(True)
