"""What every baseline shares: the meter, the caps, the search and the closing turn."""

import sys
import time
from collections.abc import Sequence
from datetime import date

from langchain_core.messages import BaseMessage

from surefoot.config import Settings
from surefoot.meter import Meter, new_hold
from surefoot.meter.meter import Search
from surefoot.meter.sizes import fitted, prompt_bound
from surefoot.model.capped import CappedModel
from surefoot.nodes.reading import read_move
from surefoot.policy.excerpts import excerpts
from surefoot.policy.markup import relabelled
from surefoot.policy.question import analyse
from surefoot.policy.text import one_line, words
from surefoot.prompts import Prompt, Prompts, request
from surefoot.state.budget import Balance, failures_in_a_row, has_overrun
from surefoot.state.records import Clock, Passage, StopReason


class Episode:
    """One question, with the whole budget in one hold."""

    def __init__(
        self, question: str, model: CappedModel, search: Search, settings: Settings
    ) -> None:
        limits = {
            name: sys.maxsize if limit is None else limit
            for name, limit in settings.budget.model_dump().items()
        }
        self.question = question
        self.meter = Meter(model, search, hold=new_hold(**limits), node="baseline")
        self.evidence: list[Passage] = []
        self.queries: list[str] = []
        self.actions: list[str] = []
        self.probabilities: dict[str, float | None] = {}  # of each answer that the reader gave
        self._settings = settings
        self._started = time.monotonic()

    @property
    def balance(self) -> Balance:
        now = time.monotonic()
        return Balance(self._settings, self.meter.ledger, Clock(used=now - self._started, at=now))

    @property
    def can_search(self) -> bool:
        return self.balance.can_call_tool and len(self.queries) < self._settings.max_steps

    @property
    def can_write(self) -> bool:
        """Whether a step fits beside the answer's reserve."""
        return bool(self.balance.step_cap) and len(self.actions) < self._settings.max_steps

    @property
    def can_continue(self) -> bool:
        """Whether a query could be both written and sent."""
        return self.can_search and self.can_write

    def is_new(self, query: str) -> bool:
        return bool(words(query)) and words(query) not in map(words, self.queries)

    async def search(self, query: str) -> list[Passage]:
        """The passages found, which also join `evidence`. A repeated query is not paid for."""
        if not (self.can_search and self.is_new(query)):
            return []
        self.queries.append(query)
        self.actions.append(f"search: {query}")
        found = await self._meter_for(closing=False).search(query) or []
        self.evidence = merged(self.evidence, found)
        return found

    async def write(
        self, action: str, prompt: Prompt, turn: str, temperature: float | None = None
    ) -> str:
        """One step, which leaves the answer's reserve alone. Empty if it cannot be afforded."""
        if not self.can_write:
            return ""
        balance = self.balance
        reply = await self._meter_for(closing=False).generate(
            _messages(prompt, turn),
            balance.step_cap,
            keep=balance.answer_reserve,
            temperature=temperature,
        )
        text = relabelled(reply.text) if reply else ""
        self.actions.append(f"{action}: {one_line(text)}")
        return text

    async def answer(self, *context: str, evidence: Sequence[Passage] | None = None) -> str | None:
        """The closing turn: the agent's own reader prompt, over whole passages if they fit."""
        found = self.evidence if evidence is None else evidence

        def write(chars: int | None) -> list[BaseMessage]:
            shown = excerpts(analyse(self.question), found, chars) if chars else found
            return _messages(Prompts().answer, request(self.question, shown, *context))

        for _ in range(2):  # A model that thought its whole cap away gets a larger one.
            meter = self._meter_for(closing=True)
            messages = fitted(write, prompt_bound, meter.input_tokens_left)
            reply = await meter.generate(messages, self.balance.answer_cap)
            if reply is None or reply.text or not reply.cut:
                break
        if reply is None or not reply.text:
            return None
        move = read_move(reply, "answer", short=analyse(self.question).kind != "explain")
        text = move["content"][0] if move and move["action"] == "answer" else reply.text
        self.actions.append(f"answer: {text}")
        self.probabilities[text] = reply.token_probability
        return text

    def stop_reason(self, answer: str | None) -> StopReason:
        ledger = self.meter.ledger
        if has_overrun(ledger):
            return "overrun"
        if failures_in_a_row(ledger, "model"):
            return "model_error"
        if failures_in_a_row(ledger, "tool"):
            return "search_error"
        if answer:
            return "answered"
        balance = self.balance
        return "stalled" if balance.answer_cap else balance.answer_obstacle or "token_budget"

    def _meter_for(self, *, closing: bool) -> Meter:
        """Only the answer may use the input tokens and the time that are kept for it."""
        room = self.balance.room(closing=closing)
        self.meter.input_tokens_left = room["input_tokens"]
        self.meter.deadline = time.monotonic() + room["seconds"]
        return self.meter


def _messages(prompt: Prompt, turn: str) -> list[BaseMessage]:
    return prompt.messages(turn, today=date.today().isoformat())


def merged(known: Sequence[Passage], found: Sequence[Passage]) -> list[Passage]:
    """Each passage once. New ones go last, so that the prompt's prefix stays cached."""
    return list({(p["title"], p["text"]): p for p in (*known, *found)}.values())
