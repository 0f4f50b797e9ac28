"""Settings, from `groundwell.toml` and then the environment."""

import os
import tomllib
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path
from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from audit.options import AuditOptions
from corpora.readers.limits import Limits
from groundwell.errors import SettingsError, explain
from inference.served import Endpoint
from retrieval.options import RetrievalOptions


class ChatSettings(BaseModel, extra="forbid"):
    base_url: HttpUrl | None = None
    model: str | None = None
    api_key: SecretStr | None = None
    max_tokens: int = Field(1024, gt=0)
    timeout: float = Field(120, gt=0)

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and not self.model:
            raise ValueError(
                "a server is set but no model; set GROUNDWELL_LLM__MODEL, or that of the judge, to its name"
            )
        return self


class LlmSettings(ChatSettings):
    passages: int = Field(5, ge=1, le=50)
    reasons_inline: bool | None = None


class PrefixSettings(BaseModel, extra="forbid"):
    query: str = ""
    passage: str = ""


class ModelSettings(BaseModel, extra="forbid"):
    """Each model is a Hugging Face name or a folder."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    verifier: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    multilingual_encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    multilingual_reranker: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    multilingual_verifier: str = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
    cache: Path = Field(default_factory=lambda: user_cache_path("groundwell") / "models")
    device: str = "cpu"
    prefixes: dict[str, PrefixSettings] = {}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GROUNDWELL_", env_nested_delimiter="__", env_ignore_empty=True)

    home: Path = Field(Path(".groundwell"))
    llm: LlmSettings = LlmSettings()
    judge: ChatSettings = ChatSettings()
    audit: AuditOptions = AuditOptions()
    embeddings: Endpoint = Endpoint()
    retrieval: RetrievalOptions = RetrievalOptions()
    reading: Limits = Limits()
    models: ModelSettings = Field(default_factory=ModelSettings)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings() -> Settings:
    named = os.environ.get("GROUNDWELL_CONFIG")
    file = Path(named or "groundwell.toml")
    try:
        return Settings(**(tomllib.loads(file.read_text(encoding="utf-8-sig")) if named or file.exists() else {}))
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}. Check GROUNDWELL_CONFIG.") from error
    except ValidationError as error:
        raise SettingsError(f"Correct {file} or the GROUNDWELL_ variables: {explain(error.errors())}.") from error
    except ValueError as error:
        raise SettingsError(f"Correct {file} (TOML, in UTF-8) or the GROUNDWELL_ variables: {error}.") from error
