"""The local models and the LLMs that the settings name."""

from app.settings import ChatSettings, Settings
from inference.chat import ChatModel
from inference.encoders import Prefixes
from inference.models import Models, ModelSet
from inference.traced import TracedModel


def build_models(settings: Settings) -> Models:
    named = settings.models
    english = ModelSet(named.encoder, named.reranker, named.verifier)
    others = ModelSet(named.multilingual_encoder, named.multilingual_reranker, named.multilingual_verifier)
    prefixes = {name: Prefixes(each.query, each.passage) for name, each in named.prefixes.items()}
    return Models(english, others, named.cache.expanduser(), named.device, settings.embeddings, prefixes)


def build_chat_model(settings: ChatSettings, given: ChatModel | None = None) -> ChatModel | None:
    model, name = given or _provided(settings), settings.model or ""
    return model and TracedModel(model, name, "openai" if settings.base_url else name.partition(":")[0])


def _provided(settings: ChatSettings) -> ChatModel | None:
    if settings.model is None:
        return None
    from inference.providers import ProviderChatModel

    return ProviderChatModel(
        settings.model,
        str(settings.base_url) if settings.base_url else None,
        settings.api_key.get_secret_value() if settings.api_key else None,
        settings.max_tokens,
        settings.timeout,
    )
