"""The researcher's records, working state and result. All are plain JSON."""

import operator
from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages
from langgraph.managed import RemainingSteps
from typing_extensions import TypedDict

from surefoot.state.records import Charge, Citation, Clock, Hold, Passage, Spend, StopReason
from surefoot.state.schema import Input

RESEARCH_VERSION = 1


class Plan(TypedDict):
    questions: list[str]
    author: Literal["model", "rule"]
    confidence: float | None
    concern: str
    reflected: bool


class Finding(TypedDict):
    """What the agent made of a sub-question."""

    answer: str | None
    confidence: float
    concerns: list[str]
    citations: list[Citation]
    stop_reason: StopReason


class Claim(TypedDict):
    """A sentence of the report and the quotes behind it."""

    text: str
    kind: Literal[
        "answer",  # the agent's short answer
        "matched",  # written by the model, and its words found in the quotes
        "unmatched",  # written by the model, which cites these quotes; shown with a mark
        "quote",  # the source's own words
    ]
    citations: list[Citation]


class Section(TypedDict):
    question: str
    asked: list[str]  # the question as put to the agent, in each round
    searched: list[str]
    finding: Finding | None  # the surest so far
    passages: list[int]  # indexes into the evidence
    draft: str  # the model's text, unchecked
    claims: list[Claim]
    disagreements: list[Claim]
    dropped: int  # sentences that failed the check
    confidence: float


class Assignment(TypedDict):
    """One run of the agent, and its share of the budget."""

    section: int
    question: str
    budget: dict[str, Any]
    clock: Clock | None  # when the budget was set
    settings: dict[str, Any]
    is_follow_up: bool


class Delivery(TypedDict):
    """What comes back from an assignment."""

    section: int
    question: str
    finding: Finding
    searched: list[str]
    evidence: list[Passage]
    ledger: list[Charge]


class Report(TypedDict):
    report: str
    confidence: float
    concerns: list[str]
    citations: list[Citation]  # the report's [n] is citations[n - 1]
    evidence: list[Passage]
    spent: Spend
    limits: dict[str, float | None]
    stop_reason: StopReason | None
    plan: Plan
    summary: list[Claim]
    sections: list[Section]
    ledger: list[Charge]
    messages: Annotated[list[AnyMessage], add_messages]


class ResearchState(Input, Report):  # type: ignore[misc]  # `messages` is optional only as input
    version: int
    run_settings: dict[str, Any]
    today: str
    asked: str
    conversation: str
    done: list[str]  # the stages that have run, in order
    hold: Hold
    clock: Clock | None
    deliveries: Annotated[list[Delivery], operator.add]
    summary_draft: str
    remaining_steps: RemainingSteps
