"""What is left of a budget, and how large the next call's cap may be."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import TypedDict

from surefoot.config import Settings
from surefoot.state.records import Charge, ChargeKind, Clock, Spend, StopReason

MIN_CAP = 16  # OpenAI's Responses API refuses less
MAX_ATTEMPTS = 3
ANSWERED = ("ok", "cut", "starved")
STOPPED: dict[str, StopReason] = {"late": "deadline", "too_long": "input_budget"}

# Visible tokens to allow for. Hidden reasoning comes on top.
STEP_TOKENS = 24
SHORT_ANSWER_TOKENS = 32
LONG_ANSWER_TOKENS = 300
EXPLANATION_TOKENS = 32
ASSUMED_THINKING_TOKENS = 2048
PROMPT_TOKENS = 8000  # allowed for an answer's prompt, beside its evidence

# Shares of the time that are kept for the answer: before any reply is timed, and at least.
ASSUMED_ANSWER_TIME = 1 / 3
LEAST_ANSWER_TIME = 1 / 10
MIN_SECONDS = 0.01  # timers may fire a little early


class Room(TypedDict):
    """Infinite where there is no limit."""

    input_tokens: float
    seconds: float


def total(ledger: Sequence[Spend]) -> Spend:
    calls = written = read = 0
    for charge in ledger:
        calls += charge["tool_calls"]
        written += charge["output_tokens"]
        read += charge["input_tokens"]
    return Spend(tool_calls=calls, output_tokens=written, input_tokens=read)


def even_share(amount: int, count: int, rank: int) -> int:
    """One of `count` whole shares. The first ranks get what does not divide."""
    return (amount + count - 1 - rank) // count


def failures_in_a_row(ledger: Sequence[Charge], kind: ChargeKind) -> int:
    """Requests that were sent side by side and failed together count once."""
    failed = attempts = 0
    for charge in reversed(ledger):
        if charge["kind"] == kind:
            if not charge["error"]:
                break
            failed, attempts = failed + 1, max(attempts, charge["attempt"])
    return min(failed, attempts)


def is_down(ledger: Sequence[Charge], kind: ChargeKind) -> bool:
    fatal = kind in [charge["kind"] for charge in ledger if charge["outcome"] == "fatal"]
    return fatal or failures_in_a_row(ledger, kind) >= MAX_ATTEMPTS


def has_overrun(ledger: Sequence[Charge]) -> bool:
    """Whether a request cost more than was set aside. If so, no further one can be bounded."""
    return any(
        True
        for charge in ledger
        if charge["output_tokens"] > charge["cap"]
        or ("input_cap" in charge and charge["input_tokens"] > charge["input_cap"])
    )


def largest_starved_cap(ledger: Sequence[Charge]) -> int:
    """The largest cap that went wholly to hidden reasoning, or 0."""
    return max((charge["cap"] for charge in ledger if charge["outcome"] == "starved"), default=0)


class Balance:
    """A budget set against a ledger. A cap of 0 means that the call cannot be afforded."""

    def __init__(
        self,
        settings: Settings,
        ledger: Sequence[Charge],
        clock: Clock | None = None,
        *,
        long_answer: bool = False,
    ) -> None:
        self.settings = settings
        self.ledger = ledger
        self.spent = total(ledger)
        self.tool_call_limit = _limit(settings.budget.tool_calls)
        self.output_token_limit = _limit(settings.budget.output_tokens)
        self.tool_calls_left = max(0, self.tool_call_limit - self.spent["tool_calls"])
        self.output_tokens_left = max(0, self.output_token_limit - self.spent["output_tokens"])
        self.input_token_limit = _limit(settings.budget.input_tokens)
        self.input_tokens_left = max(0, self.input_token_limit - self.spent["input_tokens"])
        self.time_limit = _limit(settings.budget.seconds)
        self.seconds_left = _usable_time(self.time_limit - (clock["used"] if clock else 0))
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
        return self.tool_calls_left >= 1 and not is_down(self.ledger, "tool") and self.has_time()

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

    @cached_property
    def step_cap(self) -> int:
        """The cap for a call that must leave the answer's reserve alone."""
        cap = min(self.spare_tokens, self.settings.step_tokens)
        needed = min(STEP_TOKENS + (self.thinking_tokens or 0), self.settings.step_tokens)
        return self._usable(cap) if cap >= needed and not self.step_obstacle else 0

    @property
    def answer_cap(self) -> int:
        """The cap for the answer. It leaves enough for a second try, where the budget allows."""
        left, reserve = self.output_tokens_left, self.answer_reserve
        cap = left / 2 if left >= 2 * reserve else left
        return 0 if self.answer_obstacle else self._usable(min(cap, self.settings.answer_tokens))

    @property
    def spare_input_tokens(self) -> float:
        """What is left beside the answer's prompt, which may take up to half of the limit."""
        if self.input_token_limit == math.inf:
            return math.inf
        usual = PROMPT_TOKENS + _limit(self.settings.evidence_chars)
        reserve = min(self.input_token_limit / 2, max(usual, self.largest_prompt))
        return max(0, self.input_tokens_left - reserve)

    @property
    def largest_prompt(self) -> int:
        sent = (c for c in self.ledger if c["kind"] == "model" and c["outcome"] != "lost")
        return max((charge.get("input_cap", 0) for charge in sent), default=0)

    @property
    def spare_seconds(self) -> float:
        """The time left beside the answer's."""
        if self.time_limit == math.inf:
            return math.inf
        slowest = self.slowest_reply
        share = LEAST_ANSWER_TIME if slowest else ASSUMED_ANSWER_TIME
        return _usable_time(self.seconds_left - max(1.5 * slowest, share * self.time_limit))

    @property
    def slowest_reply(self) -> float:
        return max(self._durations("model"), default=0)

    def has_time(self, *, replies: int = 0) -> bool:
        """Whether so many replies and then a tool call should fit before the answer is due."""
        if self.time_limit == math.inf:
            return True
        call = fmean(self._durations("tool", "action") or [0])
        return self.spare_seconds > replies * self.slowest_reply + call

    @property
    def step_obstacle(self) -> StopReason | None:
        """The deadline or the input limit, if either rules out another written step."""
        if not self.has_time(replies=1):
            return "deadline"
        return "input_budget" if self._is_too_little(self.spare_input_tokens) else None

    @property
    def answer_obstacle(self) -> StopReason | None:
        if not self.seconds_left:
            return "deadline"
        return "input_budget" if self._is_too_little(self.input_tokens_left) else None

    def room(self, *, closing: bool = False) -> Room:
        """The input tokens and the time that the answer, or any other call, may take."""
        if closing:
            return Room(input_tokens=self.input_tokens_left, seconds=self.seconds_left)
        return Room(input_tokens=self.spare_input_tokens, seconds=self.spare_seconds)

    @property
    def sample_tokens(self) -> int:
        """What one reflection is expected to need."""
        move = STEP_TOKENS + (LONG_ANSWER_TOKENS if self._long_answer else 0)
        return move + EXPLANATION_TOKENS + (self.thinking_tokens or 0)

    @property
    def affordable_samples(self) -> int:
        """How many parallel reflections fit beside the answer's reserve."""
        fitting = self.spare_tokens / self.sample_tokens if self.step_cap else 0
        if self.input_token_limit < math.inf:  # a quarter more, for the doubt that it adds
            fitting = min(fitting, self.spare_input_tokens / (1.25 * self.largest_prompt + 1))
        return int(min(self.settings.reflection_samples, fitting))

    def _durations(self, *kinds: ChargeKind) -> list[float]:
        answered = (c for c in self.ledger if c["kind"] in kinds and c["outcome"] in ANSWERED)
        return [charge["seconds"] for charge in answered if "seconds" in charge]

    def _is_too_little(self, input_tokens: float) -> bool:
        """Whether a prompt has already failed to fit in as many."""
        if input_tokens == math.inf:
            return False
        refused = (c["input_cap"] for c in self.ledger if c["outcome"] == "too_long")
        return int(input_tokens) <= max(refused, default=0)

    def _usable(self, cap: float) -> int:
        return int(cap) if cap >= self._least_cap else 0

    @cached_property
    def _least_cap(self) -> float:
        if has_overrun(self.ledger) or is_down(self.ledger, "model"):
            return math.inf
        return max(MIN_CAP, largest_starved_cap(self.ledger) + 1)


def _limit(setting: float | None) -> float:
    return math.inf if setting is None else setting


def _usable_time(seconds: float) -> float:
    return seconds if seconds >= MIN_SECONDS else 0


def _share(left: float, limit: float) -> float:
    return 1.0 if limit == math.inf else left / max(limit, 1)
