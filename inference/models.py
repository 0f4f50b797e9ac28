"""Which model does which job, for English and for every other language."""

import re
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from groundwell.errors import ModelUnavailableError
from inference.encoders import CrossEncoder, Prefixes, SentenceEncoder
from inference.local_model import LocalModel, ModelState
from inference.manifest import Task
from inference.model import Model
from inference.ngram import NgramModel
from inference.served import Endpoint, ServedModel

_UNDECLARED_PREFIXES = {
    r"\be5-(?:small|base|large)(?!-instruct)": Prefixes("query: ", "passage: "),
    r"\bbge-(?:small|base|large)-en": Prefixes("Represent this sentence for searching relevant passages: "),
    r"\bnomic-embed-text": Prefixes("search_query: ", "search_document: "),
}
"""These families need prefixes that only their model cards state."""


@dataclass(frozen=True, slots=True)
class ModelSet:
    encoder: str
    reranker: str
    verifier: str


class Models:
    """Hands out each model once. Nothing is downloaded or loaded until it is run."""

    def __init__(
        self,
        english: ModelSet,
        multilingual: ModelSet,
        cache: Path,
        device: str = "cpu",
        endpoint: Endpoint | None = None,
        prefixes: Mapping[str, Prefixes] | None = None,
    ) -> None:
        self.english = english
        self.multilingual = multilingual
        self._cache = cache
        self._device = device
        self._endpoint = endpoint or Endpoint()
        self._prefixes = prefixes or {}
        self._models: dict[tuple[str, Task], LocalModel] = {}
        self._may_fetch = True
        self._encoders: dict[str, SentenceEncoder] = {}

    def encoder(self, name: str) -> SentenceEncoder:
        """`name` is "ngram", "openai:MODEL" for the embeddings endpoint, or a sentence-transformers model."""
        if name not in self._encoders:
            known = (each for family, each in _UNDECLARED_PREFIXES.items() if re.search(family, name, re.IGNORECASE))
            prefixes = self._prefixes.get(name, next(known, None))
            self._encoders.setdefault(name, SentenceEncoder(self._embedding_model(name), prefixes))
        return self._encoders[name]

    def reads_only_english(self, encoder: str) -> bool:
        """Known only of the encoder that the settings name for English, with or without its publisher."""
        english, multilingual = (each.encoder.rpartition("/")[2] for each in (self.english, self.multilingual))
        return encoder.rpartition("/")[2] == english != multilingual

    def reranker(self, languages: Iterable[str]) -> CrossEncoder:
        return CrossEncoder(self._model(self.reading(languages).reranker, "compare"))

    def verifier(self, languages: Iterable[str]) -> CrossEncoder:
        return CrossEncoder(self._model(self.reading(languages).verifier, "compare"))

    def reading(self, languages: Iterable[str]) -> ModelSet:
        """The set that reads all these languages."""
        return self.english if all(language == "en" for language in languages) else self.multilingual

    def states(self) -> dict[str, ModelState]:
        """Of each local model that has been handed out."""
        return {name: model.state for (name, _), model in list(self._models.items())}

    def at_hand(self, english: ModelSet, multilingual: ModelSet) -> "Models":
        """These models, as far as they need no network: any other raises `ModelUnavailableError`."""
        view = copy(self)
        view.english, view.multilingual, view._encoders, view._may_fetch = english, multilingual, {}, False
        return view

    def _embedding_model(self, name: str) -> Model:
        if name == NgramModel.name:
            return NgramModel()
        served = name.startswith("openai:") and self._may_fetch
        return ServedModel(name, self._endpoint) if served else self._model(name, "embed")

    def _model(self, name: str, task: Task) -> LocalModel:
        model = self._models.setdefault((name, task), LocalModel(name, task, self._cache, self._device))
        if not (self._may_fetch or model.is_prepared):
            raise ModelUnavailableError(f"The model {name} is not on this machine.")
        return model
