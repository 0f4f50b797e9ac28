"""Renders prompt templates. A template gives only text: roles are assigned in code, where no document reaches."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from jinja2 import DictLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from groundwell.errors import SettingsError
from groundwell.text.language import language_of
from inference.manifest import fingerprint_of
from inference.written_calls import OPENING

_SHIPPED = Path(__file__).with_name("templates")
_CONTROL = re.compile(
    rf"<(?=\||/?(?:evidence|think|s>|start_of_turn|end_of_turn)|｜)|\[(?=/?INST\])|(?={OPENING}).", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Sources:
    """Templates by file name: Groundwell's, and the operator's `own`. `NAME.LANGUAGE.jinja` is for one language."""

    shipped: dict[str, str]
    own: dict[str, str]

    @classmethod
    def read(cls, folder: Path | None = None) -> Self:
        try:
            return cls(_templates_in(_SHIPPED), _templates_in(folder) if folder else {})
        except (OSError, UnicodeError) as error:
            raise SettingsError(f"Cannot read the templates in {folder} as UTF-8: {error}.") from error


class Prompts:
    """Templates run in a sandbox, since a bundle from elsewhere brings its own."""

    def __init__(self, sources: Sources | None = None) -> None:
        self.sources = sources or Sources.read()
        self._all = self.sources.shipped | self.sources.own
        self._environment = SandboxedEnvironment(
            loader=DictLoader(self._all), undefined=StrictUndefined, trim_blocks=True, finalize=inert, auto_reload=False
        )

    @cached_property
    def version(self) -> str:
        """Differs whenever a template does. Raises `SettingsError` for one that could not be used."""
        for name in self.sources.own:
            if f"{name.partition('.')[0]}.jinja" not in self.sources.shipped:
                known = ", ".join(sorted({each.partition(".")[0] for each in self.sources.shipped}))
                raise SettingsError(f"{name} replaces no template. Name it after one of: {known}.")
            try:
                self._environment.get_template(name)
            except TemplateError as error:
                raise SettingsError(f"Correct the template {name}: {error}.") from error
        return fingerprint_of(sorted(self._all.items()), sorted(self.sources.own))

    def render(self, template: str, /, **values: object) -> str:
        """In the language of the `question`, if there is one. The operator's wording wins in every language."""
        names = [f"{template}.{language_of(str(values.get('question', '')))}.jinja", f"{template}.jinja"]
        name = next((each for held in (self.sources.own, self._all) for each in names if each in held), names[-1])
        try:
            return self._environment.get_template(name).render(values).strip()
        except TemplateError as error:
            raise SettingsError(f"Correct the template {name}: {error}.") from error


def inert(value: object) -> str:
    """Breaks up what a server would read as a control token, or a model as a tool call or the end of the evidence."""
    return _CONTROL.sub(r"\g<0> ", str(value))


def _templates_in(folder: Path) -> dict[str, str]:
    return {file.name: file.read_text(encoding="utf-8-sig") for file in folder.glob("[!.]*.jinja")}
