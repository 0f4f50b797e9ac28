"""Which local model does which job, for English and for every other language."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from inference.encoders import CrossEncoder, SentenceEncoder
from inference.local_model import LocalModel
from inference.manifest import Task


@dataclass(frozen=True, slots=True)
class ModelSet:
    encoder: str
    reranker: str
    verifier: str


class Models:
    """Hands out each model once. Nothing is downloaded or loaded until it is run."""

    def __init__(self, english: ModelSet, multilingual: ModelSet, cache: Path, device: str = "cpu") -> None:
        self.english = english
        self.multilingual = multilingual
        self._cache = cache
        self._device = device
        self._models: dict[tuple[str, Task], LocalModel] = {}

    def encoder(self, name: str) -> SentenceEncoder:
        return SentenceEncoder(self._model(name, "embed"))

    def reranker(self, languages: Iterable[str]) -> CrossEncoder:
        return CrossEncoder(self._model(self.reading(languages).reranker, "compare"))

    def verifier(self, languages: Iterable[str]) -> CrossEncoder:
        return CrossEncoder(self._model(self.reading(languages).verifier, "compare"))

    def reading(self, languages: Iterable[str]) -> ModelSet:
        """The set that reads all these languages."""
        return self.english if all(language == "en" for language in languages) else self.multilingual

    def _model(self, name: str, task: Task) -> LocalModel:
        return self._models.setdefault((name, task), LocalModel(name, task, self._cache, self._device))
