"""How the options and the briefing differ for an agent that has tools.

Only the model can tell what a tool is for and when a task is done. So it picks every move from
those that the budget allows, and none is made by rule.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.model.reply import Reply
from surefoot.nodes.briefing import (
    FULL_HISTORY_EVIDENCE,
    LABELS,
    MAX_MEMORY_FIELD_CHARS,
    Briefing,
    latest,
)
from surefoot.nodes.kit import Kit
from surefoot.nodes.options import Options
from surefoot.nodes.reading import read_call_or_report
from surefoot.nodes.situation import STEPS_TO_SEARCH, Situation
from surefoot.nodes.toolbox import Toolbox
from surefoot.policy.excerpts import excerpts
from surefoot.policy.text import shorten
from surefoot.prompts import notes
from surefoot.state.records import Action, Decision, Move, Step


def options_for(now: Situation) -> Options:
    return (ActingOptions if now.has_tools else Options)(now.state)


def briefing_for(now: Situation, kit: Kit, decision: Decision, history: Sequence[Step]) -> Briefing:
    if kit.toolbox is None:
        return Briefing(now, kit.prompts, decision, history)
    return ActingBriefing(now, kit.prompts, decision, history, kit.toolbox)


class ActingOptions(Options):
    @cached_property
    def free_moves(self) -> dict[Action, Move]:
        return {}

    @cached_property
    def feasible(self) -> list[Action]:
        can_write = bool(self.balance.step_cap)
        possible: dict[Action, bool] = {
            "tool": can_write and not self.tool_obstacle(graph_steps=STEPS_TO_SEARCH - 1),
            "search": can_write and self.state["has_search"] and self.can_search,
            "answer": bool(self.balance.answer_cap),
        }
        return [action for action, is_possible in possible.items() if is_possible]


@dataclass(frozen=True)
class ActingBriefing(Briefing):
    toolbox: Toolbox

    @property
    def menu(self) -> list[Action]:
        scores = self.decision["scores"]
        paid: list[Action] = ["tool", "search"]
        return [*(a for a in paid if a in scores and scores[a]["feasible"]), "answer"]

    def messages(self, *extra: str, verbalize: bool) -> list[BaseMessage]:
        prompts, state = self.prompts, self.now.state
        if self.menu == ["answer"]:
            prompt = prompts.conclude
        else:
            prompt = prompts.call_natively if self._is_native else prompts.call_in_text
        # What stays the same from step to step comes first, so that it can be cached.
        sections = [
            self.toolbox.listing if "tool" in self.menu and not self._is_native else "",
            state["conversation"],
            f"Task: {self.now.question.text}",
            self._notes(),
            self._recent_memory(),
            self._results(),
            self._allowance() if len(self.menu) > 1 else "",
            *extra,
        ]
        return prompt.messages(
            "\n".join(filter(None, sections)),
            today=state["today"],
            verbalize=prompts.verbalize if verbalize else "",
        )

    def request_options(self, *, verbalize: bool) -> dict[str, Any]:
        return self.toolbox.request_options(verbalize=verbalize) if self._is_native else {}

    def read(self, reply: Reply | None) -> Move | None:
        if reply is None:
            return None
        move = read_call_or_report(reply, self.toolbox)
        if move is None or move["action"] not in self.menu:
            return None
        return move | {"token_probability": reply.token_probability}

    @property
    def _is_native(self) -> bool:
        return "tool" in self.menu and self.toolbox.is_native(self.now.settings)

    def _in_sight(self, action: Action) -> list[tuple[int, Step]]:
        """The numbered steps of one kind whose evidence may be shown."""
        first = 0 if self.now.settings.keep_evidence else self._first_visible()
        numbered = list(enumerate(self.history, 1))[first:]
        return [(number, step) for number, step in numbered if step["action"] == action]

    def _notes(self) -> str:
        evidence = self.now.state["evidence"]
        found = [evidence[i] for _, step in self._in_sight("search") for i in step["passages"]]
        shown = excerpts(self.now.question, found, self._evidence_chars)
        return f"Notes:\n{notes(shown)}" if shown else ""

    def _recent_memory(self) -> str:
        """Even the whole history has a limit."""
        heading, *lines = self._memory().split("\n")
        limit = self.now.settings.evidence_chars
        return "\n".join([heading, *latest(lines, limit and limit * FULL_HISTORY_EVIDENCE)])

    def _results(self) -> str:
        """The outputs that the memory does not hold in full. The latest win: state moves on."""
        blocks: dict[int, str] = {}
        for number, step in self._in_sight("tool"):
            for index in step["passages"]:
                output = self.now.state["evidence"][index]["text"]
                blocks.pop(index, None)
                if number <= self._first_visible() or output != step["observation"]:
                    call = shorten(step["content"][0], MAX_MEMORY_FIELD_CHARS)
                    # Every line is marked, so that no output can pose as a part of the prompt.
                    quoted = textwrap.indent(output, "> ", lambda line: True)
                    blocks[index] = f"Result of step {number}, {call}:\n{quoted}"
        return "\n".join(latest(blocks.values(), self._evidence_chars))

    def _allowance(self) -> str:
        parts = [f"Allowed: {', '.join(LABELS[action] for action in self.menu)}."]
        if "search" in self.menu:
            parts.append(self.prompts.may_search)
        if self.now.settings.chooser != "model" and self.now.settings.budget.tool_calls is not None:
            parts.append(f"Calls left: {self.now.balance.tool_calls_left}.")
        return " ".join(parts)
