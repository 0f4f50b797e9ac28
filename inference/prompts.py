"""Renders prompt templates. A template gives only text: roles are assigned in code, where no document reaches."""

import re
from functools import cached_property
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, TemplateError

from groundwell.errors import SettingsError
from groundwell.text.language import language_of
from inference.manifest import fingerprint_of
from inference.written_calls import OPENING

_SHIPPED = Path(__file__).with_name("templates")
_CONTROL = re.compile(
    rf"<(?=\||/?(?:evidence|think|s>|start_of_turn|end_of_turn)|｜)|\[(?=/?INST\])|(?={OPENING}).", re.IGNORECASE
)


class Prompts:
    """A file in `folder` replaces the shipped template of its name. `NAME.LANGUAGE.jinja` is for one language."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folders = [folder, _SHIPPED] if folder else [_SHIPPED]
        loader = FileSystemLoader(self._folders, encoding="utf-8-sig")
        self._environment = Environment(
            loader=loader, undefined=StrictUndefined, trim_blocks=True, finalize=_inert, auto_reload=False
        )

    @cached_property
    def version(self) -> str:
        """Differs whenever a template does. Raises `SettingsError` for one that could not be used."""
        for name, file in self._files.items():
            if not (_SHIPPED / f"{name.partition('.')[0]}.jinja").exists():
                known = ", ".join(sorted({each.name.partition(".")[0] for each in _SHIPPED.iterdir()}))
                raise SettingsError(f"{file} replaces no template. Name it after one of: {known}.")
            try:
                self._environment.get_template(name)
            except (TemplateError, UnicodeError) as error:
                raise SettingsError(f"Correct the template {file} (Jinja, in UTF-8): {error}.") from error
        return fingerprint_of(*((name, file.read_bytes().hex()) for name, file in sorted(self._files.items())))

    def render(self, template: str, /, **values: object) -> str:
        """In the language of the `question`, if there is one. The operator's wording wins in every language."""
        names = [f"{template}.{language_of(str(values.get('question', '')))}.jinja", f"{template}.jinja"]
        name = min(
            (each for each in names if each in self._files), key=lambda each: self._files[each].parent == _SHIPPED
        )
        try:
            return self._environment.get_template(name).render(values).strip()
        except TemplateError as error:
            raise SettingsError(f"Correct the template {self._files[name]}: {error}.") from error

    @cached_property
    def _files(self) -> dict[str, Path]:
        return {file.name: file for folder in reversed(self._folders) for file in folder.glob("[!.]*.jinja")}


def _inert(value: object) -> str:
    """Breaks up what a server would read as a control token, or a model as a tool call or the end of the evidence."""
    return _CONTROL.sub(r"\g<0> ", str(value))
