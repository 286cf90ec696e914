"""What is left of a budget, and how large the next call's cap may be."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from surefoot.config import Settings
from surefoot.state.records import Charge, ChargeKind, Spend

MIN_CAP = 16  # OpenAI's Responses API refuses less
MAX_ATTEMPTS = 3

# Visible tokens to allow for. Hidden reasoning comes on top.
STEP_TOKENS = 24
SHORT_ANSWER_TOKENS = 32
LONG_ANSWER_TOKENS = 300
EXPLANATION_TOKENS = 32
ASSUMED_THINKING_TOKENS = 2048


def total(ledger: Sequence[Spend]) -> Spend:
    return Spend(
        tool_calls=sum(charge["tool_calls"] for charge in ledger),
        output_tokens=sum(charge["output_tokens"] for charge in ledger),
        input_tokens=sum(charge["input_tokens"] for charge in ledger),
    )


def failures_in_a_row(ledger: Sequence[Charge], kind: ChargeKind) -> int:
    """Requests that were sent side by side and failed together count once."""
    latest_first = (charge for charge in reversed(ledger) if charge["kind"] == kind)
    failed = list(takewhile(lambda charge: charge["error"], latest_first))
    return min(len(failed), max((charge["attempt"] for charge in failed), default=0))


def is_down(ledger: Sequence[Charge], kind: ChargeKind) -> bool:
    fatal = any(charge["kind"] == kind and charge["outcome"] == "fatal" for charge in ledger)
    return fatal or failures_in_a_row(ledger, kind) >= MAX_ATTEMPTS


def has_overrun(ledger: Sequence[Charge]) -> bool:
    """Whether the server ignored a cap. If so, no further model call can be bounded."""
    return any(charge["output_tokens"] > charge["cap"] for charge in ledger)


def largest_starved_cap(ledger: Sequence[Charge]) -> int:
    """The largest cap that went wholly to hidden reasoning, or 0."""
    return max((charge["cap"] for charge in ledger if charge["outcome"] == "starved"), default=0)


class Balance:
    """A budget set against a ledger. A cap of 0 means that the call cannot be afforded."""

    def __init__(
        self, settings: Settings, ledger: Sequence[Charge], *, long_answer: bool = False
    ) -> None:
        self.settings = settings
        self.ledger = ledger
        self.spent = total(ledger)
        self.tool_call_limit = _limit(settings.budget.tool_calls)
        self.output_token_limit = _limit(settings.budget.output_tokens)
        self.tool_calls_left = max(0, self.tool_call_limit - self.spent["tool_calls"])
        self.output_tokens_left = max(0, self.output_token_limit - self.spent["output_tokens"])
        self._explanation_tokens = EXPLANATION_TOKENS if settings.verbalize else 0
        self._long_answer = long_answer
        self._answer_tokens = LONG_ANSWER_TOKENS if long_answer else SHORT_ANSWER_TOKENS

    @property
    def pressure(self) -> float:
        """VOI's rho: 1 - the smaller of the two shares that remain."""
        calls = _share(self.tool_calls_left, self.tool_call_limit)
        return 1 - min(calls, _share(self.output_tokens_left, self.output_token_limit))

    @property
    def can_call_tool(self) -> bool:
        return self.tool_calls_left >= 1 and not is_down(self.ledger, "tool")

    @cached_property
    def thinking_tokens(self) -> int | None:
        """Room for hidden reasoning in one call, going by the replies so far. None before any."""
        needs = [
            max(2 * charge["cap"], ASSUMED_THINKING_TOKENS)
            if charge["outcome"] == "starved"
            else charge["unseen_tokens"] * 3 // 2
            for charge in self.ledger
            if charge["kind"] == "model"
            and (charge["outcome"] == "starved" or not charge["estimated"])
            and not charge["error"]
        ]
        return max(needs, default=None)

    @cached_property
    def answer_reserve(self) -> int:
        """The tokens that only the final answer may spend."""
        visible = self._answer_tokens + self._explanation_tokens
        if self.thinking_tokens is None:
            # The model may turn out to think. Hold back for that, but leave room for a first step.
            room = self.output_token_limit - min(self.output_token_limit / 2, 256)
            reserve = max(visible, min(visible + ASSUMED_THINKING_TOKENS, room))
        else:
            reserve = visible + self.thinking_tokens
        return int(min(reserve, self.settings.answer_tokens))

    @property
    def spare_tokens(self) -> float:
        return max(0, self.output_tokens_left - self.answer_reserve)

    @property
    def step_cap(self) -> int:
        """The cap for a call that must leave the answer's reserve alone."""
        cap = min(self.spare_tokens, self.settings.step_tokens)
        needed = min(STEP_TOKENS + (self.thinking_tokens or 0), self.settings.step_tokens)
        return self._usable(cap) if cap >= needed else 0

    @property
    def answer_cap(self) -> int:
        """The cap for the answer. It leaves enough for a second try, where the budget allows."""
        left, reserve = self.output_tokens_left, self.answer_reserve
        cap = left / 2 if left >= 2 * reserve else left
        return self._usable(min(cap, self.settings.answer_tokens))

    @property
    def sample_tokens(self) -> int:
        """What one reflection is expected to need."""
        move = STEP_TOKENS + (LONG_ANSWER_TOKENS if self._long_answer else 0)
        return move + EXPLANATION_TOKENS + (self.thinking_tokens or 0)

    @property
    def affordable_samples(self) -> int:
        """How many parallel reflections fit beside the answer's reserve."""
        fitting = self.spare_tokens / self.sample_tokens if self.step_cap else 0
        return int(min(self.settings.reflection_samples, fitting))

    def _usable(self, cap: float) -> int:
        if has_overrun(self.ledger) or is_down(self.ledger, "model"):
            return 0
        return int(cap) if cap >= max(MIN_CAP, largest_starved_cap(self.ledger) + 1) else 0


def _limit(setting: int | None) -> float:
    return math.inf if setting is None else setting


def _share(left: float, limit: float) -> float:
    return 1.0 if limit == math.inf else left / max(limit, 1)
