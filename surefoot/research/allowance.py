"""How one budget is divided among planning, research, page reading and writing."""

import math
from functools import cached_property

from surefoot.policy.hop import next_query
from surefoot.policy.question import analyse
from surefoot.policy.text import shorten
from surefoot.research.settings import ResearchSettings
from surefoot.research.state import Assignment, ResearchState, Section
from surefoot.state.budget import MIN_CAP, Balance, Room, even_share, has_overrun
from surefoot.state.records import Passage

WRITING_SHARE = 0.4  # of the output tokens, at most; and of the input tokens and the time
PLANNING_SHARE = 0.25  # of the tokens that writing leaves, at most, for a plan or its reflection
CALLS_PER_PAGE = 5  # one tool call in this many is kept for reading pages
VISIBLE_TOKENS = 48  # the least that is worth giving to a plan, an agent or a section
LEAST_INPUT_TOKENS = 2500  # likewise, for their prompts
WEAK = 0.5  # a section below this confidence is not established
BASELESS = 0.2  # an answer below this is neither shown nor followed up
FAILED = ("search_error", "model_error")
CUT_SHORT = ("tool_budget", "token_budget", "input_budget", "deadline", *FAILED)
MAX_LEAD_CHARS = 120


class Allowance:
    """What each stage may spend, given the run so far. Zero means that it is skipped."""

    def __init__(self, state: ResearchState, *, reads_pages: bool) -> None:
        self.state = state
        self.settings = ResearchSettings(**state["run_settings"])
        self.balance = Balance(self.settings, state["ledger"], state["clock"])
        self.max_pages = self.settings.max_pages if reads_pages else 0

    @property
    def tokens_left(self) -> float:
        return 0 if has_overrun(self.state["ledger"]) else self.balance.output_tokens_left

    @property
    def call_tokens(self) -> int:
        """What one useful reply takes, hidden reasoning included."""
        return VISIBLE_TOKENS + (self.balance.thinking_tokens or 0)

    @property
    def spare_tokens(self) -> float:
        """What is left beside the writing's reserve."""
        parts = (len(self.state["sections"]) or self.settings.max_sections) + self.settings.summary
        reserve = min(
            WRITING_SHARE * self.balance.output_token_limit, parts * self.settings.section_tokens
        )
        return max(0, self.tokens_left - reserve)

    def room(self, share: float = 1) -> Room:
        """A share of the input tokens and the time that are left beside the writing's."""
        balance = self.balance
        seconds = min(balance.spare_seconds, _unreserved(balance.seconds_left, balance.time_limit))
        tokens = _unreserved(balance.input_tokens_left, balance.input_token_limit)
        return Room(input_tokens=share * tokens, seconds=share * seconds)

    @property
    def can_research(self) -> bool:
        return self.balance.can_call_tool and self.has_time

    @property
    def has_time(self) -> bool:
        return self.balance.has_time() and self.room()["seconds"] > self.balance.slowest_reply

    def planning_tokens(self, samples: int = 1) -> int:
        tokens = min(PLANNING_SHARE * self.spare_tokens, samples * self.settings.answer_tokens)
        return int(tokens) if tokens >= self.call_tokens else 0

    def writing_tokens(self, parts: int) -> int:
        tokens = int(min(self.tokens_left, parts * self.settings.section_tokens))
        return tokens if self.parts_within(tokens) else 0

    def parts_within(self, tokens: int) -> int:
        parts = tokens // max(MIN_CAP, min(self.call_tokens, self.settings.section_tokens))
        return _fundable(parts, self.balance.input_tokens_left) if self.balance.seconds_left else 0

    @cached_property
    def pages(self) -> list[tuple[int, str]]:
        """(section, URL): the best page of each section that has one, weakest section first."""
        chosen: dict[str, int] = {}
        for index, section in _weakest_first(self.state["sections"]):
            cited = section["finding"]["citations"] if section["finding"] else []
            sources = [citation["source"] for citation in reversed(cited)]
            sources += (self.state["evidence"][at]["source"] for at in section["passages"])
            unread = (
                s for s in sources if s.startswith(("http://", "https://")) and s not in chosen
            )
            if url := next(unread, None):
                chosen[url] = index
        count = min(self.max_pages, self.balance.tool_calls_left) * self.can_research
        return [(index, url) for url, index in chosen.items()][: int(count)]

    @cached_property
    def assignments(self) -> list[Assignment]:
        """The next round. It shares all that is spare, so branches cannot overspend together."""
        sections, rounds = self.state["sections"], self.state["done"].count("collect")
        if rounds >= self.settings.max_rounds or not self.can_research:
            return []
        evidence, threshold = self.state["evidence"], self.settings.confidence_threshold
        wanted = [
            (index, question)
            for index, section in _weakest_first(sections)
            if (question := _next_question(section, evidence, threshold))
        ]
        for_pages = min(
            self.max_pages, len(sections), self.balance.tool_call_limit / CALLS_PER_PAGE
        )
        calls = max(0, self.balance.tool_calls_left - int(for_pages))
        wanted = wanted[: int(min(len(wanted), calls))]
        # Tokens spread too thin buy nothing. A branch with none still searches, and is quoted.
        funded = int(min(len(wanted), self.spare_tokens / self.call_tokens))
        room = self.room()
        funded = _fundable(funded, room["input_tokens"])
        return [
            Assignment(
                section=index,
                question=question,
                budget={
                    "tool_calls": _share(calls, len(wanted), rank),
                    "output_tokens": _share(self.spare_tokens, funded, rank)
                    if rank < funded
                    else 0,
                    "input_tokens": _share(room["input_tokens"], funded, rank),
                    "seconds": room["seconds"] if room["seconds"] < math.inf else None,
                },
                clock=self.state["clock"],
                settings=self.state["run_settings"],
                is_follow_up=rounds > 0,
            )
            for rank, (index, question) in enumerate(wanted)
        ]


def _unreserved(left: float, limit: float) -> float:
    return limit if limit == math.inf else max(0, left - WRITING_SHARE * limit)


def _fundable(count: int, input_tokens: float) -> int:
    """How many of `count` prompts to share `input_tokens` among. One may always try."""
    return int(min(count, max(1, input_tokens / LEAST_INPUT_TOKENS)))


def _share(amount: float, count: int, rank: int) -> int | None:
    """The `rank`th of `count` even shares. The first ones take the remainder."""
    if amount == math.inf:
        return None
    return even_share(int(amount), count, rank) if rank < count else 0


def _weakest_first(sections: list[Section]) -> list[tuple[int, Section]]:
    def confidence(numbered: tuple[int, Section]) -> float:
        finding = numbered[1]["finding"]
        return finding["confidence"] if finding else 0.0

    return sorted(enumerate(sections), key=confidence)


def _next_question(section: Section, evidence: list[Passage], threshold: float) -> str | None:
    """What to ask for a section, if more is worth spending on it.

    The agent's first search is its question, so a follow-up adds a lead: a name in the evidence
    that no search has followed, or the answer to confirm. Without one it would repeat itself.
    """
    question, finding = section["question"], section["finding"]
    if finding is None or (not section["passages"] and finding["stop_reason"] in FAILED):
        return question
    if finding["confidence"] >= (threshold if finding["stop_reason"] in CUT_SHORT else WEAK):
        return None
    passages = [evidence[index] for index in section["passages"]]
    lead = next_query(analyse(question), passages, section["searched"]) or finding["answer"]
    follow_up = f"{question} ({shorten(lead or '', MAX_LEAD_CHARS)})"
    return follow_up if lead and follow_up not in section["asked"] else None
