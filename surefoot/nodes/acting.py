"""How the options and the briefing differ for an agent that has tools.

Only the model can tell what a tool is for and when a task is done. So it picks every move from
those that the budget allows, and none is made by rule.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.model.reply import Reply
from surefoot.nodes.briefing import FULL_HISTORY_EVIDENCE, Briefing
from surefoot.nodes.history import (
    LABELS,
    MAX_MEMORY_FIELD_CHARS,
    Recalled,
    as_log,
    as_turns,
    latest,
)
from surefoot.nodes.kit import Kit
from surefoot.nodes.options import Options
from surefoot.nodes.reading import read_call_or_report
from surefoot.nodes.situation import STEPS_TO_SEARCH, Situation
from surefoot.nodes.toolbox import Toolbox
from surefoot.policy.excerpts import excerpts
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
        in_text = "tool" in self.menu and not self._is_native
        if self.menu == ["answer"]:
            prompt = prompts.conclude
        else:
            prompt = prompts.call_natively if self._is_native else prompts.call_in_text
        tools, steps = self.toolbox.listing if in_text else "", self._steps()
        opening = _joined(tools, state["conversation"], f"Task: {self.now.question.text}")
        if in_text and steps:
            # Shown a log, a small model goes on to write the log's next results too. And it heeds
            # the end of a request most, so the latest result goes there.
            turns, result = as_turns(opening, steps)
            prompt = replace(prompt, examples=[*prompt.examples, *turns])
            sections = [self._notes(), self._allowance(), result]
        else:
            # With native calls, turns of text would tempt the model to write its next call as one.
            log = as_log([step.line for step in steps])
            sections = [opening, self._notes(), log, self._allowance()]
        return prompt.messages(
            _joined(*sections, *extra),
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

    def _in_sight(self, action: Action) -> dict[int, int]:
        """Evidence that may be shown from steps of one kind, and the last step to find each."""
        first = 0 if self.now.settings.keep_evidence else self._first_visible()
        steps = enumerate(self.history[first:], first)
        return {i: at for at, step in steps if step["action"] == action for i in step["passages"]}

    def _notes(self) -> str:
        found = [self.now.state["evidence"][index] for index in self._in_sight("search")]
        shown = excerpts(self.now.question, found, self._evidence_chars)
        return f"Notes:\n{notes(shown)}" if shown else ""

    def _steps(self) -> list[Recalled]:
        """The window's steps, and any earlier ones whose output is still shown."""
        window = range(self._first_visible(), len(self.history))
        results = {at: self.history[at]["observation"] for at in window} | self._outputs()
        steps = [self._recalled(at, results[at]) for at in sorted(results)]
        # Even the whole history has a limit.
        usual, for_outputs = self.now.settings.evidence_chars, self._evidence_chars
        for_lines = self.chars // 2 if self.chars else usual and usual * FULL_HISTORY_EVIDENCE
        limit = for_lines and for_outputs and for_lines + for_outputs
        return steps[-len(latest((step.line for step in steps), limit)) :]

    def _outputs(self) -> dict[int, str]:
        """By step, as many whole outputs as fit. The latest win: state moves on."""
        outputs: dict[int, str] = {}
        room = self._evidence_chars or sys.maxsize
        for index, at in sorted(self._in_sight("tool").items(), key=lambda pair: -pair[1]):
            output = self.now.state["evidence"][index]["text"]
            if len(output) > room:
                return outputs or {at: f"{output[:room]}…"}
            outputs[at] = output
            room -= len(output) + min(len(self.history[at]["content"][0]), MAX_MEMORY_FIELD_CHARS)
        return outputs

    def _allowance(self) -> str:
        if self.menu == ["answer"]:
            return ""
        parts = []
        if "search" in self.menu:  # the instructions offer the other two
            labels = ", ".join(LABELS[action] for action in self.menu)
            parts += [f"Allowed: {labels}.", self.prompts.may_search]
        if self.now.settings.chooser != "model" and self.now.settings.budget.tool_calls is not None:
            parts.append(f"Calls left: {self.now.balance.tool_calls_left}.")
        return " ".join(parts)


def _joined(*sections: str) -> str:
    return "\n".join(filter(None, sections))
