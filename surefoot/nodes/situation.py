"""The state as nodes and routers read it: what is known, what is left, and what is possible."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from surefoot.config import Settings
from surefoot.policy import tree
from surefoot.policy.calls import arguments_of, fruitless_repeats, name_of
from surefoot.policy.confidence import lacks_a_fact
from surefoot.policy.instructions import is_instruction
from surefoot.policy.question import Question, analyse
from surefoot.policy.replies import does_not_know
from surefoot.state.budget import Balance, has_overrun, is_down
from surefoot.state.records import Move, Step, StopReason
from surefoot.state.schema import State, settings_of

# Graph steps that remain to be run when a node starts on each of these, itself included.
STEPS_TO_ANSWER = 4  # act, verbalize_confidence, answer, finalize
STEPS_TO_SEARCH = 3 + STEPS_TO_ANSWER

MAX_DEAD_ENDS_IN_A_ROW = 4
MAX_REPEATS_IN_A_ROW = 6
MAX_DRAFTS = 2
MISFIRES_BEFORE_CLOSING = 2
MAX_MISFIRES = 4


class Situation:
    def __init__(self, state: State) -> None:
        self.state = state

    @cached_property
    def settings(self) -> Settings:
        return settings_of(self.state["run_settings"])

    @cached_property
    def question(self) -> Question:
        return analyse(self.state["task"] or self.state["asked"])

    @cached_property
    def balance(self) -> Balance:
        long_answer = self.question.kind == "explain"
        ledger, clock = self.state["ledger"], self.state["clock"]
        return Balance(self.settings, ledger, clock, long_answer=long_answer)

    @property
    def steps(self) -> list[Step]:
        return self.state["steps"]

    @property
    def step(self) -> Step:
        """The latest step."""
        return self.steps[-1]

    @cached_property
    def searched(self) -> list[str]:
        return [query for step in self.steps for query in step["searched"]]

    @cached_property
    def drafts(self) -> list[Step]:
        return [step for step in self.steps if step["action"] == "answer"]

    @cached_property
    def best_draft(self) -> Step | None:
        """The answer to give. A model that states its confidence was shown its earlier drafts, so
        its last word stands. Otherwise the surest wins, and the later one wins a tie."""
        is_revision = bool(self.drafts) and self.drafts[-1]["stated_confidence"] is not None
        drafts = self.drafts[-1:] if is_revision else self.drafts[::-1]
        real = [draft for draft in drafts if not does_not_know(draft["content"][0])]
        return max(real, key=lambda draft: draft["confidence"] or 0, default=None)

    @property
    def has_tools(self) -> bool:
        return bool(self.state["tools"])

    @property
    def is_instructed(self) -> bool:
        """Whether the task is something to do with the tools, and not something to find out."""
        return self.has_tools and is_instruction(self.question.text)

    @staticmethod
    def results_of(call: Move, steps: Sequence[Step]) -> list[tuple[str, list[int]]]:
        """What came of this very call, each time that it was made in `steps`."""
        made = (s for s in steps if s["action"] == "tool" and s["content"] == call["content"])
        return [(step["observation"], step["passages"]) for step in made if step["observation"]]

    def repeats_of(self, move: Move) -> int:
        """How often this call has brought nothing new. Only a weighed confidence heeds that."""
        is_heeded = move["action"] == "tool" and self.settings.confidence == "weighed"
        return fruitless_repeats(self.results_of(move, self.steps)) if is_heeded else 0

    def is_looping(self, move: Move) -> bool:
        """Whether a repeat is futile. One that follows some news, as a test a fix, may not be."""
        if (repeats := self.repeats_of(move)) != 1:
            return repeats > 1
        done = [step for step in self.steps if step["observation"]]
        since = takewhile(lambda step: step["content"] != move["content"], reversed(done))
        return not any(step["passages"] and step["overlap"] < 1 for step in since)

    @property
    def call_problem(self) -> str | None:
        """Why the latest step's call cannot be sent, if it cannot."""
        written, tools = self.step["content"][0], self.state["tools"]
        if name_of(written) not in tools:
            return f"Not run: there is no such tool. Choose from: {', '.join(tools)}."
        if arguments_of(written) is None:
            return "Not run: the arguments must be one JSON object."
        return None

    @property
    def needs_approval(self) -> bool:
        threshold = self.settings.ask_below
        is_unsure = threshold == 1 or (self.step["confidence"] or 0) < threshold
        return is_unsure and not self.call_problem

    @property
    def approval_steps(self) -> int:
        """The graph steps to allow for a pause before a call."""
        return int(self.has_tools and self.settings.ask_below > 0)

    def has_graph_steps(self, count: int) -> bool:
        """Whether `count` more nodes, after this one, fit under the host's recursion limit."""
        return self.state["remaining_steps"] > count

    def search_obstacle(self, *, graph_steps: int) -> StopReason | None:
        """Why no further search can be made, if none can."""
        is_stuck = tree.dead_ends_in_a_row(self.steps) >= MAX_DEAD_ENDS_IN_A_ROW
        return self._obstacle(graph_steps, is_down(self.state["ledger"], "tool"), is_stuck)

    def tool_obstacle(self, *, graph_steps: int) -> StopReason | None:
        """Why no further tool call can be made, if none can. A failing tool is no reason."""
        return self._obstacle(graph_steps + self.approval_steps, False, self.only_repeats)

    @property
    def only_repeats(self) -> bool:
        """Whether the latest moves, answers aside, all repeat an earlier call and its result."""
        latest = [step for step in self.steps if step["action"] != "answer"][-MAX_REPEATS_IN_A_ROW:]
        repeats = sum(step["action"] == "tool" and step["overlap"] == 1 for step in latest)
        return repeats == MAX_REPEATS_IN_A_ROW

    def _obstacle(self, graph_steps: int, is_out: bool, is_stuck: bool) -> StopReason | None:
        obstacles: dict[StopReason, bool] = {
            "overrun": has_overrun(self.state["ledger"]),
            "model_error": is_down(self.state["ledger"], "model"),
            "search_error": is_out,
            "tool_budget": self.balance.tool_calls_left < 1,
            "deadline": not self.balance.has_time(),
            "max_steps": len(self.steps) + 1 >= self.settings.max_steps,
            "recursion_limit": not self.has_graph_steps(graph_steps),
            "stalled": is_stuck or self.state["misfires"] >= MISFIRES_BEFORE_CLOSING,
        }
        return next((reason for reason, applies in obstacles.items() if applies), None)

    @property
    def is_doubtful(self) -> bool:
        """AUQ's gate. An unknown confidence counts as low; a search made by rule needs none."""
        if self.step["author"] == "rule":
            return False
        settings = self.settings
        if (
            self.step["action"] == "tool"
            and settings.confidence == "weighed"
            and not settings.verbalize
        ):
            # Many calls may do equally well, so a low token probability is no cause for doubt.
            return self.repeats_of(self.step) > 0
        return (self.step["confidence"] or 0) < self.settings.confidence_threshold

    @property
    def doubt_buys_search(self) -> bool:
        """A doubt about a missing fact is worth a search, since reflection adds no evidence."""
        signals = self.step["signals"]
        return (
            signals is not None
            and not self.has_tools  # sent back to work, it might do a deed twice
            and self.is_doubtful
            and "weak_evidence" in self.settings.guards
            and lacks_a_fact(signals, self.step["explanation"])
            and len(self.drafts) < MAX_DRAFTS
            and bool(self.balance.step_cap)
            and not self.search_obstacle(graph_steps=STEPS_TO_SEARCH + 1)
        )

    @property
    def can_reflect(self) -> bool:
        # A lone sample has nothing to agree with, so it is drawn only if no more were asked for.
        enough = self.balance.affordable_samples >= min(2, self.settings.reflection_samples)
        afterwards = (
            2 if self.step["action"] == "answer" else 1 + self.approval_steps + STEPS_TO_ANSWER
        )
        return self.settings.reflection and enough and self.has_graph_steps(2 + afterwards)

    @property
    def is_windowed(self) -> bool:
        """Whether the latest step was written without sight of some earlier one."""
        window = self.settings.memory_window
        hidden = window is not None and len(self.steps) - 1 > window
        return hidden and not self.state["full_history"]
