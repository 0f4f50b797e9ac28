"""Renders prompt templates. A template gives only text: roles are assigned in code, where no document reaches."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

_CONTROL = re.compile(r"<(?=\||/?(?:evidence|think|s>|start_of_turn|end_of_turn)|｜)|\[(?=/?INST\])", re.IGNORECASE)


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values).strip()


def _inert(value: object) -> str:
    """Breaks up what a server would read as a control token, or a model as the end of the evidence."""
    return _CONTROL.sub(r"\g<0> ", str(value))


@cache
def _environment() -> Environment:
    loader = PackageLoader("inference")
    return Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, finalize=_inert)
