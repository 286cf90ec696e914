"""The records a run is made of. All are plain JSON, so any checkpointer restores them."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one to publish Studio's schemas

Action = Literal["search", "decompose", "answer", "tool"]
Direction = Literal["deepen", "widen", "backtrack"]
StopReason = Literal[
    "answered",
    "abstained",
    "tool_budget",
    "token_budget",
    "input_budget",
    "deadline",
    "max_steps",
    "recursion_limit",
    "stalled",
    "search_error",
    "model_error",
    "overrun",
]
# "tool" is the search backend, which is retried. "action" is one of `tools`, which is not.
# "unsent" is a request that the input limit or the deadline stopped. It costs nothing.
ChargeKind = Literal["model", "tool", "action", "unsent"]
Outcome = Literal[
    "ok",
    "cut",  # the reply reached its cap
    "starved",  # it reached its cap before any visible text
    "transient",  # a failure worth retrying
    "failed",  # this request will not work
    "overflow",  # the prompt and the cap did not fit in the model's context
    "fatal",  # no request will work
    "lost",  # the run was resumed, and this call may have been in flight
    "late",  # its time ran out
    "too_long",  # the prompt might have been over `input_cap`
]


class Passage(TypedDict):
    source: str
    title: str
    text: str


class Citation(TypedDict):
    source: str
    title: str
    quote: str


class Spend(TypedDict):
    tool_calls: int
    output_tokens: int
    input_tokens: int


class Charge(Spend):
    """One request, as the meter booked it."""

    node: str
    kind: ChargeKind
    outcome: Outcome
    attempt: int  # 1, plus the failures in a row that it follows
    cap: int
    reasoning_tokens: int  # as reported; part of output_tokens
    unseen_tokens: int  # output that the visible text cannot account for
    estimated: bool  # charged its whole cap, for want of a count
    error: str | None
    input_cap: NotRequired[int]  # with an input limit: what was set aside for the prompt
    seconds: NotRequired[float]  # with a deadline: how long it took


class Hold(TypedDict):
    """What the next node may spend, recorded before it runs."""

    ticket: str
    tool_calls: int
    output_tokens: int
    input_tokens: NotRequired[int]  # absent where there is no limit
    seconds: NotRequired[float]  # likewise; from the clock's last reading


class Clock(TypedDict):
    used: float  # seconds
    at: float  # the `time.monotonic()` of this reading


class Features(TypedDict):
    """What VOI knows about a state. All lie in [0, 1], except `gain` in [-1, 1]."""

    value: float
    gain: float
    compositional: float
    open: float
    support: float
    loop: float
    pressure: float


class Score(TypedDict):
    """Every VOI term for one action."""

    progress: float
    structure: float
    penalty: float
    utility: float
    cost_scale: float
    score: float
    feasible: bool
    guards: list[str]


class Decision(TypedDict):
    recommended: Action
    features: Features
    scores: dict[Action, Score]


class Move(TypedDict):
    """An action as written out: queries, sub-questions, one tool call or one answer."""

    action: Action
    content: list[str]
    stated_confidence: float | None
    explanation: str
    token_probability: float | None
    thought: NotRequired[str]  # what the model wrote under that label before a call


class Signals(TypedDict):
    """What a run shows about an answer. Each lies in [0, 1]; None where it is not known."""

    stated: float | None
    token_probability: float | None
    agreement: float | None
    support: float
    chain: float
    relevance: float
    linked: float
    in_place: float
    stopped_short: float
    type_fit: float
    two_way: float  # a yes or no, or one of two options
    compositional: float
    wordiness: float  # of the question
    computed: float


class Reflection(TypedDict):
    """One round of reflection on a step."""

    proposal: Move  # what was doubted
    confidence_before: float | None
    samples: list[Move]
    score: float | None  # consistency-weighted; None if no sample could be read
    agreement: float | None
    full_history: bool


class Repair(TypedDict):
    """The finalizer's decision."""

    before: str
    after: str
    rule: str | None
    declined: str | None


class Step(Move, Decision):
    """A node of the search tree, and an entry of the memory."""

    author: Literal["model", "rule"]
    parent: int | None  # index into the steps; None under the root
    direction: Direction
    confidence: float | None
    signals: Signals | None
    citations: list[Citation]  # of an answer, from the evidence as it then was
    reflections: list[Reflection]
    observation: str
    searched: list[str]  # the queries that the backend answered
    passages: list[int]  # indexes into the evidence, of the new passages or the tool's output
    overlap: float  # the share of its results that had been seen before
    value: float | None
    spent: Spend


class StepEvent(TypedDict):
    """What `stream_mode="custom"` yields as each step ends. `spent` is the run's total so far."""

    event: Literal["step"]
    index: int
    step: Step
    spent: Spend
