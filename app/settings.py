"""Settings, from `groundwell.toml` and then the environment."""

import os
import tomllib
from pathlib import Path
from types import UnionType
from typing import Self, get_args, get_origin

from platformdirs import user_cache_path
from pydantic import (
    BaseModel,
    DirectoryPath,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from app.access.callers import AccessOptions
from app.http.options import HttpServerOptions
from app.plan.skills import Skill, SkillName
from app.tools.actions import ActionOptions, CommandOptions
from app.tools.mcp_servers import ServerOptions
from app.traces import TraceOptions
from audit.options import AuditOptions
from corpora.readers.limits import Limits
from groundwell.errors import SettingsError, explain
from groundwell.machine import is_loopback
from groundwell.storage.cluster import ClusterOptions
from inference.served import Endpoint
from retrieval.channels.data.channel import DataOptions
from retrieval.channels.data.options import SourceOptions
from retrieval.channels.knowledge import KnowledgeOptions
from retrieval.channels.memory.channel import MemoryOptions
from retrieval.channels.options import Name, Pattern
from retrieval.channels.web.options import WebOptions
from retrieval.options import RetrievalOptions


class ChatSettings(BaseModel, extra="forbid"):
    base_url: HttpUrl | None = None
    model: str | None = None
    api_key: SecretStr | None = None
    max_tokens: int = Field(1024, gt=0)
    timeout: float = Field(120, gt=0)
    remote: bool | None = None

    @property
    def is_remote(self) -> bool:
        """Unless the settings say otherwise, every model is that is not on this machine."""
        if self.remote is not None:
            return self.remote
        return self.model is not None and not (self.base_url and is_loopback(self.base_url.host or ""))

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and not self.model:
            raise ValueError(
                "a server is set but no model; set GROUNDWELL_LLM__MODEL, or that of the judge, to its name"
            )
        return self


class LlmSettings(ChatSettings):
    tools: bool = True
    vision: bool = False
    context_tokens: int = Field(32_768, ge=512)
    passages: int = Field(5, ge=1, le=50)
    reasons_inline: bool | None = None

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.max_tokens >= self.context_tokens:
            raise ValueError("max_tokens leaves no room for a prompt within context_tokens")
        return self


class PromptSettings(BaseModel, extra="forbid"):
    folder: DirectoryPath | None = None
    max_characters: int = Field(60_000, ge=1000)


class ToolSettings(BaseModel, extra="forbid"):
    """`plugins` are entry points in the group `groundwell.tools`."""

    plugins: list[str] = []
    approval_hours: float = Field(24, gt=0, le=10_000)
    private_to_remote: bool = True


class SessionSettings(BaseModel, extra="forbid"):
    """`retention_days` is for turns too, with or without a session."""

    branching: bool = True
    retention_days: float | None = Field(None, gt=0)


class ReplaySettings(BaseModel, extra="forbid"):
    personal_data: list[Pattern] = []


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
    cluster: ClusterOptions | None = None
    llm: LlmSettings = LlmSettings()
    judge: ChatSettings = ChatSettings()
    audit: AuditOptions = AuditOptions()
    embeddings: Endpoint = Endpoint()
    retrieval: RetrievalOptions = RetrievalOptions()
    prompts: PromptSettings = PromptSettings()
    knowledge: KnowledgeOptions = KnowledgeOptions()
    data: DataOptions = DataOptions()
    web: WebOptions = WebOptions()
    memory: MemoryOptions = MemoryOptions()
    tools: ToolSettings = ToolSettings()
    sources: dict[Name, SourceOptions] = {}
    actions: dict[Name, ActionOptions] = {}
    commands: dict[Name, CommandOptions] = {}
    mcp: dict[Name, ServerOptions] = {}
    skills: dict[SkillName, Skill] = {}
    sessions: SessionSettings = SessionSettings()
    traces: TraceOptions = TraceOptions()
    replay: ReplaySettings = ReplaySettings()
    server: HttpServerOptions = HttpServerOptions()
    access: AccessOptions = AccessOptions()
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


def _refuse_if_misspelt(variable: str) -> None:
    """Any other name is let be, since Kubernetes sets GROUNDWELL_PORT and others for a service of that name."""
    name = variable.removeprefix("GROUNDWELL_").lower()
    section, nested, _ = name.partition("__")
    if section in Settings.model_fields or name == "config":
        return
    known = ["config", *Settings.model_fields]
    for each, field in Settings.model_fields.items():
        kinds = get_args(field.annotation) if get_origin(field.annotation) is UnionType else [field.annotation]
        known += [f"{each}__{inner}" for kind in kinds for inner in getattr(kind, "model_fields", ())]
    if meant := [each for each in known if sorted(each.replace("_", "")) == sorted(name.replace("_", ""))]:
        raise SettingsError(f"Correct {variable}: the setting is GROUNDWELL_{meant[0].upper()}.")
    if nested:
        raise SettingsError(f"Correct {variable}: the sections are {', '.join(Settings.model_fields)}.")


def load_settings() -> Settings:
    named = os.environ.get("GROUNDWELL_CONFIG")
    file = Path(named or "groundwell.toml")
    for variable in os.environ:
        if variable.startswith("GROUNDWELL_"):
            _refuse_if_misspelt(variable)
    try:
        return Settings(**(tomllib.loads(file.read_text(encoding="utf-8-sig")) if named or file.exists() else {}))
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}. Check GROUNDWELL_CONFIG.") from error
    except ValidationError as error:
        raise SettingsError(f"Correct {file} or the GROUNDWELL_ variables: {explain(error.errors())}.") from error
    except ValueError as error:
        raise SettingsError(f"Correct {file} (TOML, in UTF-8) or the GROUNDWELL_ variables: {error}.") from error
