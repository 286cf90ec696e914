"""Make a LangChain chat model obey a per-call output cap, and send one request per call.

No cap keyword works on every provider, and several lose silently to a value set elsewhere. So the
model is unwrapped, cleared of competing caps, and copied with its own cap field changed.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import merge_configs
from pydantic import SecretStr

from surefoot.errors import UsageError
from surefoot.model.copies import copy_with
from surefoot.state.budget import MIN_CAP

Chat = Runnable[LanguageModelInput, AIMessage]

CAP_FIELDS = (
    "max_tokens",
    "max_output_tokens",
    "max_completion_tokens",
    "num_predict",
    "max_new_tokens",
    "n_predict",
)
# Mappings of further options, in which a competing cap may hide.
NESTS = ("extra_body", "model_kwargs", "options", "generation_config")
MIN_THINKING_BUDGET = 1024  # Anthropic's
TIMEOUT_SECONDS = 300


class CappedModel:
    """A chat model that takes a cap. `build_agent` makes one; make your own to pass options.

    Args:
        cap: For a model with no known cap field: `lambda model, tokens: model_with_that_cap`.
        legacy_cap: Also send `max_tokens`, the only cap that some OpenAI-compatible servers read.
            By default it goes to every server but OpenAI's and Azure's, until one refuses it.
        local: The model is llama.cpp on this machine, which takes a temperature and gives logprobs.
    """

    def __init__(
        self,
        model: Chat,
        *,
        cap: Callable[[Any, int], Chat] | None = None,
        legacy_cap: bool | None = None,
        local: bool = False,
    ) -> None:
        bare, bound, self._config = _unwrap(model)
        fields = type(bare).model_fields
        self._cap_field = next((name for name in CAP_FIELDS if name in fields), "")
        if not self._cap_field and cap is None:
            raise UsageError(
                f"{type(bare).__name__} has no known field for an output cap, so its spend cannot "
                "be bounded. Pass surefoot.CappedModel(model, cap=lambda model, tokens: ...)."
            )
        self._adapter = cap
        self._bound = _without_caps(bound)
        self._model = _single_request(bare)
        self.local = local
        self.name = str(
            getattr(bare, "model_name", None) or getattr(bare, "model", None) or bare.get_name()
        )
        self.legacy_cap = _is_third_party(bare) and not local if legacy_cap is None else legacy_cap
        self.secrets = [
            value.get_secret_value()
            for value in vars(bare).values()
            if isinstance(value, SecretStr)
        ]
        self.own_cap = _smallest_cap(dict(bare), bound, bare.profile or {})
        if self.own_cap is not None and self.own_cap < MIN_CAP:
            raise UsageError(f"The model's own cap, {self.own_cap}, is below {MIN_CAP} tokens.")

    def with_cap(self, tokens: int, *, temperature: float | None = None) -> Chat:
        """The model, limited to `tokens`. A temperature is sent only where it is known to work."""
        bound = dict(self._bound)
        if self._adapter:
            model = self._adapter(self._model, tokens)
        else:
            changes = self._changes(tokens, temperature)
            model = copy_with(self._model, changes)
            # A bound keyword replaces the field of its name; Ollama's `options`, every field.
            bound |= {name: changes[name] for name in changes if name in bound}
            if self._cap_field == "num_predict" and bound.get("options") is not None:
                bound["options"] = {**bound["options"], "num_predict": tokens}
        if bound:
            model = model.bind(**bound)
        return model.with_config(self._config) if self._config else model

    @property
    def calls_tools(self) -> bool:
        """Whether to trust its native tool calls. A profile that is silent counts as a yes."""
        return not self.local and (self._model.profile or {}).get("tool_calling", True)

    def tool_options(self, tools: Sequence[Any]) -> dict[str, Any]:
        """The keywords that offer these tools on one request. Empty if the model has none."""
        try:
            bound = self._model.bind_tools(tools)
        except NotImplementedError:
            return {}
        return _without_caps(bound.kwargs) if isinstance(bound, RunnableBindingBase) else {}

    def _changes(self, tokens: int, temperature: float | None) -> dict[str, Any]:
        changes: dict[str, Any] = {self._cap_field: tokens}
        if self.legacy_cap:
            changes["extra_body"] = {**(self._option("extra_body") or {}), "max_tokens": tokens}
        if isinstance(thinking := self._option("thinking"), dict) and "budget_tokens" in thinking:
            changes["thinking"] = _thinking_within(thinking, tokens)
        if self.local:
            changes["logprobs"] = True
            if temperature is not None:
                changes["temperature"] = temperature
        return changes

    def _option(self, name: str) -> Any:
        return self._bound.get(name, getattr(self._model, name, None))


def _thinking_within(thinking: dict[str, Any], cap: int) -> dict[str, Any]:
    """Anthropic refuses a fixed thinking budget that is not below the cap."""
    budget = min(thinking["budget_tokens"], cap * 3 // 4)
    fits = budget >= MIN_THINKING_BUDGET
    return thinking | {"budget_tokens": budget} if fits else {"type": "disabled"}


def _unwrap(model: Chat) -> tuple[BaseChatModel, dict[str, Any], RunnableConfig]:
    """Strip `bind`, `with_config` and `with_retry`. The meter does its own, counted, retries."""
    bound: dict[str, Any] = {}
    config: RunnableConfig = {}
    while isinstance(model, RunnableBindingBase):
        bound = {**model.kwargs, **bound}
        config = merge_configs(model.config, config) if model.config else config
        model = model.bound
    if not isinstance(model, BaseChatModel):
        raise UsageError(
            f"model must be a LangChain chat model, 'openai:NAME' or 'local', not a "
            f"{type(model).__name__}. Wrappers like with_fallbacks hide calls from the budget."
        )
    return model, bound, config


def _without_caps(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _without_caps(value) if name in NESTS and value else value
        for name, value in options.items()
        if name not in (*CAP_FIELDS, "n", "candidate_count", "stream")
    }


def _smallest_cap(*sources: Mapping[str, Any]) -> int | None:
    """The tightest cap that the user or the model's profile sets. Ours never exceeds it."""
    nested = [source.get(name) or {} for source in sources for name in NESTS]
    caps = [source.get(name) for source in (*sources, *nested) for name in CAP_FIELDS]
    return min((cap for cap in caps if isinstance(cap, int) and cap > 0), default=None)


def _single_request(model: BaseChatModel) -> BaseChatModel:
    """A copy that makes one unstreamed request for one reply: streams may omit their usage."""
    changes: dict[str, Any] = {
        "disable_streaming": True,
        "streaming": False,
        "n": None if hasattr(model, "root_client") else 1,
        # Gemini counts attempts where the others count retries.
        "max_retries": 1 if "Google" in type(model).__name__ else 0,
    }
    for name in ("timeout", "default_request_timeout"):
        changes[name] = getattr(model, name, None) or TIMEOUT_SECONDS
    for name in NESTS:
        if options := getattr(model, name, None):
            changes[name] = _without_caps(options)
    # The OpenAI SDK's clients exist already, and have their own retry count and no timeout.
    for root_name, name in (("root_client", "client"), ("root_async_client", "async_client")):
        if root := getattr(model, root_name, None):
            root = root.with_options(max_retries=0, timeout=root.timeout or TIMEOUT_SECONDS)
            changes |= {root_name: root, name: root.chat.completions}
    fields = type(model).model_fields
    copy = model.model_copy(update={name: changes[name] for name in changes if name in fields})
    # Anthropic's are cached properties, to be built again from the changed fields.
    for name in list(vars(copy)):
        if isinstance(getattr(type(copy), name, None), cached_property):
            del vars(copy)[name]
    return copy


def _is_third_party(model: BaseChatModel) -> bool:
    client = getattr(model, "root_async_client", None)
    host = urlsplit(str(getattr(client, "base_url", ""))).hostname
    return bool(host) and not str(host).endswith((".openai.com", ".azure.com"))
