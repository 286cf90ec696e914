"""What the model is shown when it writes a move, and how its reply is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.model.reply import Reply
from surefoot.nodes.history import LABELS, Recalled, as_log, latest
from surefoot.nodes.reading import read_move
from surefoot.nodes.situation import Situation
from surefoot.policy import tree
from surefoot.policy.excerpts import excerpts
from surefoot.policy.narrow import last_hop
from surefoot.prompts import Prompts, request
from surefoot.state.records import Action, Decision, Move, Passage, Step

FULL_HISTORY_EVIDENCE = 4  # times the usual limit
MIN_PROSE_EVIDENCE_CHARS = 1800  # a "why" draws on more than the one sentence that matters most


@dataclass(frozen=True)
class Briefing:
    now: Situation
    prompts: Prompts
    decision: Decision
    history: Sequence[Step]  # the steps before the one being written
    chars: int | None = field(default=None, kw_only=True)  # of evidence, if room is short

    @property
    def menu(self) -> list[Action]:
        """The actions the model may take. Guards keep it from answering only after a weak draft."""
        if self.now.settings.chooser == "voi":
            return [self.decision["recommended"]]
        if not self.now.balance.step_cap:  # a free search may be feasible, but not a written one
            return ["answer"]
        after_draft = bool(self.history) and self.history[-1]["action"] == "answer"
        return [
            action
            for action, score in self.decision["scores"].items()
            if score["feasible"]
            and (not score["guards"] or (action == "answer" and not after_draft))
        ] or ["answer"]

    def messages(self, *extra: str, verbalize: bool) -> list[BaseMessage]:
        now, prompts, menu = self.now, self.prompts, self.menu
        context = [now.state["conversation"]]
        if menu != ["answer"] or now.settings.verbalize:
            context.append(self._memory())
        if menu != ["answer"]:
            context.append(self._direction())
        if len(menu) > 1:
            prompt = prompts.act
            context.append(self._allowance())
        elif menu == ["answer"]:
            prompt = prompts.explain if now.question.kind == "explain" else prompts.answer
        else:
            prompt = prompts.search if menu == ["search"] else prompts.decompose
        return prompt.messages(
            request(*self._question_and_evidence(), *context, *extra),
            today=now.state["today"],
            verbalize=prompts.verbalize if verbalize else "",
        )

    def prompt(self, *extra: str, verbalize: bool) -> Callable[[int | None], list[BaseMessage]]:
        """The messages, for a limit on the evidence that the meter chooses."""
        return lambda chars: replace(self, chars=chars).messages(*extra, verbalize=verbalize)

    def request_options(self, *, verbalize: bool) -> dict[str, Any]:
        """What goes to the model beside the messages."""
        return {}

    def read(self, reply: Reply | None) -> Move | None:
        """The move in a reply, if it may be made. An answer always may: it is the model's best."""
        if reply is None:
            return None
        # Unlabelled text is a query or a plan only where VOI alone chooses and ordered one.
        ordered = self.now.settings.chooser == "voi"
        short = self.now.question.kind != "explain"
        move = read_move(reply, self.menu[0] if ordered else "answer", short=short)
        if move is None:
            return None
        if move["action"] != "answer" and (
            self.menu == ["answer"] or not self.decision["scores"][move["action"]]["feasible"]
        ):
            return None
        return move | {"token_probability": reply.token_probability}

    @property
    def _evidence_chars(self) -> int | None:
        limit = self.now.settings.evidence_chars
        if limit and self.now.state["full_history"]:
            limit *= FULL_HISTORY_EVIDENCE
        return min(filter(None, [limit, self.chars]), default=None)

    def _first_visible(self) -> int:
        window = None if self.now.state["full_history"] else self.now.settings.memory_window
        return 0 if window is None else max(0, len(self.history) - window)

    def _question_and_evidence(self) -> tuple[str, list[Passage]]:
        settings, state = self.now.settings, self.now.state
        steps = self.history if settings.keep_evidence else self.history[self._first_visible() :]
        evidence = [state["evidence"][index] for step in steps for index in step["passages"]]
        question, limit = self.now.question, self._evidence_chars
        if question.kind == "explain":
            wider = limit and max(limit, MIN_PROSE_EVIDENCE_CHARS)
            return question.text, excerpts(question, evidence, limit if self.chars else wider)
        if settings.narrow and self.menu == ["answer"] and not self.now.drafts:
            question, evidence = last_hop(question, evidence) or (question, evidence)
        return question.text, excerpts(question, evidence, limit, settings.evidence_floor)

    def _memory(self) -> str:
        window = range(self._first_visible(), len(self.history))
        lines = (self._recalled(at, self.history[at]["observation"]).line for at in window)
        return as_log(latest(lines, self.chars and self.chars // 2))

    def _recalled(self, at: int, result: str) -> Recalled:
        with_confidence = self.now.settings.memory and at >= self._first_visible()
        return Recalled(at + 1, self.history[at], result, with_confidence)

    def _direction(self) -> str:
        parent, direction = tree.frontier(self.history)
        if direction == "backtrack":
            return self.prompts.backtrack.format(
                step="the question" if parent is None else f"step {parent + 1}"
            )
        return self.prompts.widen if direction == "widen" else ""

    def _allowance(self) -> str:
        allowed = f"Allowed: {', '.join(LABELS[action] for action in self.menu)}."
        if self.now.settings.chooser == "model":
            return allowed
        left = self.now.balance.tool_calls_left
        searches = "" if self.now.settings.budget.tool_calls is None else f" Searches left: {left}."
        return f"{allowed}{searches} Suggested: {LABELS[self.decision['recommended']]}."
