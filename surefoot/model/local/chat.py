"""`LocalModel`: ChatOpenAI, pointed at a llama.cpp server that starts on first use."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from functools import cache
from importlib.util import find_spec
from typing import Any, Self

import openai
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr

from surefoot.errors import UsageError
from surefoot.model.local.server import Server, ensure_server, running_server
from surefoot.model.local.source import Source, parse_source

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_EXTRA_MODULES = ("gguf", "huggingface_hub", "xllamacpp")
# A full context takes minutes on a slow CPU, and a call may queue behind others.
_TIMEOUT_SECONDS = 1800
# Stand-ins that stop ChatOpenAI from reading the user's OpenAI settings.
_NO_URL = "http://not-started.invalid/v1"
_NO_KEY = "none"


class LocalModel(ChatOpenAI):
    """A chat model served by llama.cpp on this machine.

    `source` is a GGUF file, a model folder, or a Hugging Face repository as `OWNER/NAME`,
    `OWNER/NAME:QUANT` or `OWNER/NAME/FILE.gguf`. Nothing is downloaded or started until the first
    call or `start()`. With `base_url`, calls go to that llama.cpp server, and `source` is only a
    name. Other arguments are ChatOpenAI's.
    """

    _embedded: Source | None = PrivateAttr(default=None)

    def __init__(
        self,
        source: str | os.PathLike[str] = DEFAULT_SOURCE,
        *,
        base_url: str | None = None,
        **settings: Any,
    ) -> None:
        name = os.fspath(source)
        embedded = None if base_url else parse_source(name)
        if embedded and not all(map(find_spec, _EXTRA_MODULES)):
            raise UsageError("The local model needs an extra: pip install 'surefoot[local]'.")
        defaults = {"model": name, "base_url": base_url or _NO_URL, **_client_defaults()}
        super().__init__(**(defaults | settings))
        self._embedded = embedded

    def start(self) -> Self:
        """Download, convert and load the model now, so that the first call does not."""
        if self._embedded:
            ensure_server(self._embedded)
        return self

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False  # It would be loaded back as a plain ChatOpenAI with no server.

    def _get_request_payload(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(*args, **kwargs)
        cap = payload.get("max_completion_tokens")
        if cap is not None and cap < 1:
            # llama.cpp would write one token for 0, and without limit for -1.
            raise UsageError(f"max_tokens must be at least 1, not {cap}.")
        return payload

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        return ChatOpenAI._generate(self._connected(), *args, **kwargs)

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        return ChatOpenAI._stream(self._connected(), *args, **kwargs)

    async def _agenerate(self, *args: Any, **kwargs: Any) -> ChatResult:
        return await ChatOpenAI._agenerate(await self._aconnected(), *args, **kwargs)

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        async for chunk in ChatOpenAI._astream(await self._aconnected(), *args, **kwargs):
            yield chunk

    def _connected(self) -> Self:
        return self._aimed_at(ensure_server(self._embedded)) if self._embedded else self

    async def _aconnected(self) -> Self:
        if not self._embedded:
            return self
        server = running_server(self._embedded) or await _ensure_server_off_loop(self._embedded)
        return self._aimed_at(server)

    def _aimed_at(self, server: Server) -> Self:
        """A copy for one call, so the key is never on an object that callbacks can see."""
        client = self.root_client.with_options(base_url=server.url, api_key=server.key)
        async_client = self.root_async_client.with_options(base_url=server.url, api_key=server.key)
        return self.model_copy(
            update={
                "root_client": client,
                "client": client.chat.completions,
                "root_async_client": async_client,
                "async_client": async_client.chat.completions,
            }
        )


@cache
def _client_defaults() -> dict[str, Any]:
    return {
        "api_key": _NO_KEY,
        "temperature": 0,
        "max_retries": 0,
        "timeout": _TIMEOUT_SECONDS,
        "stream_chunk_timeout": _TIMEOUT_SECONDS,
        "stream_usage": True,
        "use_responses_api": False,
        "openai_proxy": None,
        "http_socket_options": (),
        "http_client": openai.DefaultHttpxClient(trust_env=False),
        "http_async_client": openai.DefaultAsyncHttpxClient(trust_env=False),
        # A pooled connection fails if it is reused from another event loop.
        "default_headers": {"Connection": "close"},
    }


async def _ensure_server_off_loop(source: Source) -> Server:
    """Use a daemon thread: after Ctrl-C, `asyncio.to_thread` would wait out a whole download."""
    started: Future[Server] = Future()
    started.set_running_or_notify_cancel()

    def start() -> None:
        try:
            started.set_result(ensure_server(source))
        except BaseException as error:
            started.set_exception(error)

    threading.Thread(target=start, daemon=True).start()
    return await asyncio.wrap_future(started)
