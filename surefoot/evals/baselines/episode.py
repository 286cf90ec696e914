"""What every baseline shares: the meter, the caps, the search and the closing turn."""

import sys
from collections.abc import Sequence
from datetime import date

from surefoot.config import Settings
from surefoot.meter import Meter, new_hold
from surefoot.meter.meter import Search
from surefoot.model.capped import CappedModel
from surefoot.model.reply import Reply
from surefoot.policy.replies import parse_move
from surefoot.policy.text import one_line, words
from surefoot.prompts import Prompt, Prompts, request
from surefoot.state.budget import Balance, failures_in_a_row, has_overrun
from surefoot.state.records import Passage, StopReason


class Episode:
    """One question, with the whole budget in one hold."""

    def __init__(
        self, question: str, model: CappedModel, search: Search, settings: Settings
    ) -> None:
        limits = {name: sys.maxsize if limit is None else limit for name, limit in settings.budget}
        self.question = question
        self.meter = Meter(model, search, hold=new_hold(**limits), node="baseline")
        self.evidence: list[Passage] = []
        self.queries: list[str] = []
        self.actions: list[str] = []
        self.probabilities: dict[str, float | None] = {}  # of each answer that the reader gave
        self._settings = settings

    @property
    def balance(self) -> Balance:
        return Balance(self._settings, self.meter.ledger)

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
        found = await self.meter.search(query) or []
        self.evidence = merged(self.evidence, found)
        return found

    async def write(
        self, action: str, prompt: Prompt, turn: str, temperature: float | None = None
    ) -> str:
        """One step, which leaves the answer's reserve alone. Empty if it cannot be afforded."""
        if not self.can_write:
            return ""
        balance = self.balance
        reply = await self._ask(prompt, turn, balance.step_cap, balance.answer_reserve, temperature)
        text = reply.text if reply else ""
        self.actions.append(f"{action}: {one_line(text)}")
        return text

    async def answer(self, *context: str, evidence: Sequence[Passage] | None = None) -> str | None:
        """The closing turn: the agent's own reader prompt, over whole passages."""
        turn = request(self.question, self.evidence if evidence is None else evidence, *context)
        for _ in range(2):  # A model that thought its whole cap away gets a larger one.
            reply = await self._ask(Prompts().answer, turn, self.balance.answer_cap)
            if reply is None or reply.text or not reply.cut:
                break
        if reply is None or not reply.text:
            return None
        move = parse_move(reply.text, cut=reply.cut)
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
        return "stalled" if self.balance.answer_cap else "token_budget"

    async def _ask(
        self, prompt: Prompt, turn: str, cap: int, keep: int = 0, temperature: float | None = None
    ) -> Reply | None:
        messages = prompt.messages(turn, today=date.today().isoformat())
        return await self.meter.generate(messages, cap, keep=keep, temperature=temperature)


def merged(known: Sequence[Passage], found: Sequence[Passage]) -> list[Passage]:
    """Each passage once. New ones go last, so that the prompt's prefix stays cached."""
    return list({(p["title"], p["text"]): p for p in (*known, *found)}.values())
