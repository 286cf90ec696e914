"""From a model's name to a model."""

import os
import sys

from surefoot.errors import CredentialsError, UsageError
from surefoot.model.capped import CappedModel, Chat

DEFAULT_HOSTED_MODEL = "openai:gpt-6-luna"

ModelLike = str | Chat | CappedModel


def load_model(model: ModelLike, base_url: str | None = None) -> CappedModel:
    """`model` is a chat model, "openai:NAME", "local" or "local:REPO_OR_FILE"."""
    if isinstance(model, str):
        model = _named(model, base_url)
    elif base_url:
        raise UsageError("base_url goes with a model's name. Set it on the model object itself.")
    if isinstance(model, CappedModel):
        return model
    # If the module was never imported, this is not one of its models; importing it is slow.
    local = sys.modules.get("surefoot.model.local")
    return CappedModel(model, local=local is not None and isinstance(model, local.LocalModel))


def _named(spec: str, base_url: str | None) -> Chat:
    provider, _, name = spec.partition(":")
    if provider == "local":
        from surefoot.model.local import LocalModel

        return LocalModel(name, base_url=base_url) if name else LocalModel(base_url=base_url)
    if provider == "openai" and name:
        return _openai(name, base_url)
    if base_url:
        return _openai(spec, base_url)
    raise UsageError(
        f"Unknown model {spec!r}. Use 'openai:NAME', 'local', 'local:REPO_OR_FILE', "
        "or a name together with a base URL."
    )


def _openai(name: str, base_url: str | None) -> Chat:
    base_url = base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    if base_url and not base_url.startswith(("http://", "https://")):
        raise UsageError("The model's base URL must start with http:// or https://.")
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not key and not base_url:
        raise CredentialsError("Set OPENAI_API_KEY, or use the model 'local', which needs no key.")
    if not (key.isascii() and key.isprintable()):
        raise CredentialsError("OPENAI_API_KEY has characters no key has: copy it again.")
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    # Self-hosted servers need no key, but the SDK insists on one.
    return ChatOpenAI(model=name, base_url=base_url, api_key=SecretStr(key or "no-key"))
