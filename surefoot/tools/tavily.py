"""Web search and page reading through Tavily. Each call is one request, never retried here."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import httpx
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from pydantic import Field, SecretStr

from surefoot.errors import CredentialsError, SearchError, SurefootError, UsageError
from surefoot.state.records import Passage
from surefoot.tools.base import as_search
from surefoot.tools.options import StrictRetriever
from surefoot.tools.results import to_passages

Endpoint = Literal["search", "extract"]


class Tavily(StrictRetriever):
    """Searches the web. The key and address default to $TAVILY_API_KEY and $TAVILY_BASE_URL."""

    api_key: SecretStr = Field(
        default_factory=lambda: SecretStr(os.getenv("TAVILY_API_KEY", "")), exclude=True
    )
    base_url: str = Field(
        default_factory=lambda: os.getenv("TAVILY_BASE_URL") or "https://api.tavily.com"
    )
    k: int = Field(default=5, ge=1, le=20)
    include_domains: list[str] = Field(default_factory=list)
    exclude_domains: list[str] = Field(default_factory=list)
    recency: Literal["day", "week", "month", "year"] | None = None
    depth: Literal["basic", "advanced", "fast", "ultra-fast"] = "basic"
    topic: Literal["general", "news", "finance"] = "general"
    timeout: float = Field(default=30, gt=0, le=120)

    def __init__(self, **options: Any) -> None:
        super().__init__(**{name: value for name, value in options.items() if value is not None})
        # Given no key, the client would send the query anonymously.
        if not self._key:
            raise CredentialsError("Tavily needs a key: set TAVILY_API_KEY or pass api_key=.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise CredentialsError("The Tavily key has characters no key has: copy it again.")
        if not self.base_url.startswith(("http://", "https://")):
            raise UsageError("Tavily's base_url must start with http:// or https://.")

    @property
    def reader(self) -> Runnable[str, list[Passage]]:
        """Reads the page at a URL as one passage, or none if Tavily cannot fetch it."""
        return as_search(TavilyReader(tavily=self))

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        return self._request("search", query, **self._search_options())

    async def _aget_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        return await self._arequest("search", query, **self._search_options())

    @property
    def _key(self) -> str:
        return self.api_key.get_secret_value().strip()

    def _search_options(self) -> dict[str, Any]:
        return {
            "max_results": self.k,
            "include_domains": self.include_domains or None,
            "exclude_domains": self.exclude_domains or None,
            "time_range": self.recency,
            "search_depth": self.depth,
            "topic": self.topic,
        }

    def _request(self, endpoint: Endpoint, subject: str, **options: Any) -> list[Document]:
        from tavily import TavilyClient

        client = TavilyClient(self._key, api_base_url=self.base_url.rstrip("/"))
        with client, _translated_errors(self._key):
            reply = getattr(client, endpoint)(subject, timeout=self.timeout, **options)
            return _documents(reply)

    async def _arequest(self, endpoint: Endpoint, subject: str, **options: Any) -> list[Document]:
        from tavily import AsyncTavilyClient

        # A connection pool dies with its event loop, so none is kept between calls.
        async with httpx.AsyncClient(base_url=self.base_url, verify=_tls_context()) as http:
            client = AsyncTavilyClient(self._key, client=http)
            with _translated_errors(self._key):
                reply = await getattr(client, endpoint)(subject, timeout=self.timeout, **options)
                return _documents(reply)


class TavilyReader(BaseRetriever):
    """The retriever behind `Tavily.reader`. Its query is a URL."""

    tavily: Tavily

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        return self.tavily._request("extract", query, format="text")

    async def _aget_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        return await self.tavily._arequest("extract", query, format="text")


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates is nearly the whole cost of a new client."""
    return httpx.create_ssl_context()


def _documents(reply: dict[str, Any]) -> list[Document]:
    return [
        Document(found["text"], metadata={"source": found["source"], "title": found["title"]})
        for found in to_passages(reply["results"], "Tavily")
    ]


@contextmanager
def _translated_errors(key: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The cause is dropped because a server may echo the key in its message.
        detail = " ".join(str(error).replace(key, "***").split())[:300] or type(error).__name__
        raise _translate(error, detail) from None


def _translate(error: Exception, detail: str) -> SurefootError:
    from tavily import errors

    match error:
        case errors.InvalidAPIKeyError():
            return CredentialsError(f"Tavily refused the key; check TAVILY_API_KEY: {detail}")
        case errors.ForbiddenError():
            return SearchError(f"Tavily's plan is spent or access denied: {detail}", final=True)
        case errors.UsageLimitExceededError():
            return SearchError(f"Tavily's rate limit was reached: {detail}", retryable=True)
        case errors.BadRequestError():
            return SearchError(f"Tavily rejected the request: {detail}")
    # What remains is an HTTP status, or no usable reply: a timeout, a lost connection, junk.
    status = getattr(getattr(error, "response", None), "status_code", None)
    retryable = status is None or status == 408 or status >= 500
    return SearchError(f"Tavily failed: {detail}", retryable=retryable)
