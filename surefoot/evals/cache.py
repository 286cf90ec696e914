"""Record model calls in SQLite and replay them, so a change of policy pays only for what is new."""

import copy
import json
import os
import re
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from langchain_core.caches import BaseCache
from langchain_core.messages import AIMessage, message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation

from surefoot.errors import UsageError
from surefoot.evals.fingerprints import fingerprint
from surefoot.model.capped import CappedModel, Chat
from surefoot.model.reply import Reply

FORMAT_VERSION = 1
BUSY_SECONDS = 60

# What changes a reply, besides the model's name and the prompt. Addresses and keys do not.
OPTIONS = (
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "stop",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "reasoning",
    "reasoning_effort",
    "thinking",
    "thinking_budget",
    "verbosity",
)
_TODAY = re.compile(r"Today is \d{4}-\d\d-\d\d\.")


class ReplyStore:
    """One file of replies, which any number of threads and processes may share."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.execute("CREATE TABLE replies (key, cap, fits_in, message, UNIQUE (key, cap))")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            if db.execute("PRAGMA user_version").fetchone() != (FORMAT_VERSION,):
                raise UsageError(f"{self.path} is not a cache that this surefoot can use.")

    def get(self, key: str, cap: int) -> AIMessage | None:
        query = (
            "SELECT message FROM replies WHERE key = ? AND (cap = ? OR fits_in <= ?) "
            "ORDER BY cap = ? DESC, rowid"
        )
        with self._transaction() as db:
            found = db.execute(query, (key, cap, cap, cap)).fetchone()
        return cast(AIMessage, messages_from_dict([json.loads(found[0])])[0]) if found else None

    def put(self, key: str, cap: int, fits_in: int | None, message: AIMessage) -> None:
        """The reply will serve its own `cap`, and any cap of `fits_in` or more."""
        values = (key, cap, fits_in, json.dumps(message_to_dict(message), default=str))
        with self._transaction() as db:
            db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?)", values)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise UsageError(f"Cannot use {self.path} as a cache: {error}.") from None


@dataclass
class Tally:
    """The calls made for one question."""

    replayed: int = 0
    samples: Counter[str] = field(default_factory=Counter)
    lock: threading.Lock = field(default_factory=threading.Lock)


_tally: ContextVar[Tally] = ContextVar("surefoot_tally")


@contextmanager
def one_question() -> Iterator[Tally]:
    token = _tally.set(tally := Tally())
    try:
        yield tally
    finally:
        _tally.reset(token)


class RecordedModel(CappedModel):
    """A model whose calls go through a store, if there is one. Call it in `one_question()`."""

    def __init__(self, model: CappedModel, store: ReplyStore | None) -> None:
        vars(self).update(vars(model))
        self._store = store

    @property
    def options(self) -> dict[str, Any]:
        """The options that shape replies. Free-form ones may hold keys, so they are hashed."""
        given = {**dict(self._model), **self._bound}
        named = {name: given[name] for name in OPTIONS if given.get(name) is not None}
        extras = [self._bound, given.get("extra_body"), given.get("model_kwargs")]
        return named | ({"other": fingerprint(extras)} if any(extras) else {})

    def start(self) -> None:
        """Load a local model now, so that no question is timed with it."""
        if self.local and (start := getattr(self._model, "start", None)):
            start()

    def with_cap(self, tokens: int, *, temperature: float | None = None) -> Chat:
        if self._store is None:
            return super().with_cap(tokens, temperature=temperature)
        options = self.options
        if self.local and temperature is not None:
            options["temperature"] = temperature
        cache = _CallCache(
            self._store,
            _tally.get(),
            model=[self.name, self.local, options],
            cap=tokens,
            greedy=options.get("temperature") == 0,
        )
        cached = copy.copy(self)
        cached._model = self._model.model_copy(update={"cache": cache})
        return CappedModel.with_cap(cached, tokens, temperature=temperature)


@dataclass
class _CallCache(BaseCache):
    """LangChain's view of the store, for one call.

    Its `llm_string` is not used: that holds the cap and the server's address.
    """

    store: ReplyStore
    tally: Tally
    model: Any
    cap: int
    greedy: bool
    key: str = ""

    def lookup(self, prompt: str, llm_string: str) -> list[Generation] | None:
        self.key = fingerprint([self.model, _TODAY.sub("", prompt, count=1)])
        if not self.greedy:  # The nth time a question sends this request, it gets the nth sample.
            self.key += f"/{self.cap}"
            with self.tally.lock:
                self.tally.samples[self.key] += 1
                self.key += f"/{self.tally.samples[self.key]}"
        if (message := self.store.get(self.key, self.cap)) is None:
            return None
        with self.tally.lock:
            self.tally.replayed += 1
        return [ChatGeneration(message=message)]

    def update(self, prompt: str, llm_string: str, return_val: Sequence[Generation]) -> None:
        message = cast(AIMessage, cast(ChatGeneration, return_val[0]).message)
        length = message.usage_metadata["output_tokens"] if message.usage_metadata else 0
        complete = self.greedy and not Reply.of(message).cut
        self.store.put(self.key, self.cap, (length or self.cap) if complete else None, message)

    def clear(self, **kwargs: Any) -> None:
        raise UsageError(f"To clear the cache, delete {self.store.path}.")
