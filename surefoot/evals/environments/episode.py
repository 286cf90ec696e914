"""Play one task with one method."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from surefoot.concurrency import run_blocking
from surefoot.config import Settings
from surefoot.evals.environments.base import Game, Guide
from surefoot.evals.environments.methods import LESSON, Method
from surefoot.evals.environments.prompting import Helped, prompt_for
from surefoot.evals.log import Attempt
from surefoot.evals.methods import attempt
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import LIFTED_LIMIT
from surefoot.meter import Meter, new_hold
from surefoot.model.capped import CappedModel
from surefoot.nodes.history import written
from surefoot.nodes.situation import Situation
from surefoot.policy.text import one_line, shorten
from surefoot.prompts import Prompts
from surefoot.state.budget import Balance
from surefoot.state.records import Charge, Step

REVIEWED_STEPS = 50
MAX_LESSON_CHARS = 1000


class Episode:
    """`reward` is that of the latest trial, and `steps` counts the actions of them all."""

    def __init__(self, method: Method, model: CappedModel, settings: Settings) -> None:
        self.goal = ""
        self.reward = 0.0
        self.steps = self.trials = 0
        self._method, self._model, self._settings = method, model, settings

    def play(self, game: Game, guide: Guide) -> Attempt:
        ledger: list[Charge] = []
        lessons: list[str] = []
        while True:
            state = self._trial(game, guide, lessons)
            ledger += state["ledger"]
            is_last = self.trials == self._method.trials or self.reward >= 1
            if is_last or attempt(ledger, state["stop_reason"])["error"]:
                break
            lessons.append(self._lesson(state, ledger))
        steps: list[Step] = state["steps"]
        confidences = [self._confidence(step) for step in steps if step["action"] == "tool"]
        return attempt(
            ledger,
            state["stop_reason"],
            confidence=confidences[-1] if confidences else None,
            step_confidences=confidences,
            actions=[f"{written(step)} -> {step['observation']}" for step in steps],
        )

    def _trial(self, game: Game, guide: Guide, lessons: Sequence[str]) -> dict[str, Any]:
        seen = game.reset()
        self.goal, self.reward, self.trials = seen.text, 0.0, self.trials + 1
        valid = list(seen.actions)

        def do(action: str) -> str:
            """Take one action."""
            nonlocal seen
            seen = game.step(action)
            valid[:], self.reward, self.steps = seen.actions, seen.reward, self.steps + 1
            return seen.text

        prompt = prompt_for(guide, valid, thinks=self._method.thinks)
        natively = Helped(f"{guide.rules}\n{Prompts.call_natively.instructions}".strip(), (), valid)
        prompts = Prompts(call_in_text=prompt, call_natively=natively, reflect=self._method.reflect)
        agent = build_agent(self._model, tools=[do], prompts=prompts, **dict(self._settings))
        task = "\n".join([self.goal, *(f"From a failed try: {each}" for each in lessons if each)])
        limit = self._settings.budget.tool_calls
        # The run is left as soon as the game is over: nobody would read its closing answer.
        for state in agent.stream(
            {"question": task}, {"recursion_limit": LIFTED_LIMIT}, stream_mode="values"
        ):
            if seen.done:
                return {**state, "stop_reason": "done"}
            if limit and "spent" in state and state["spent"]["tool_calls"] >= limit:
                return {**state, "stop_reason": "tool_budget"}
            if "steps" in state and Situation(state).only_repeats:
                return {**state, "stop_reason": "stalled"}
        return dict(state)

    def _lesson(self, state: dict[str, Any], ledger: list[Charge]) -> str:
        """Reflexion's note to the next trial, paid for from what this one left."""
        cap = Balance(self._settings, state["ledger"]).answer_cap
        meter = Meter(self._model, None, hold=new_hold(output_tokens=cap), node="lesson")
        lines = [f"{written(s)} / {s['observation']}" for s in state["steps"][-REVIEWED_STEPS:]]
        request = "\n".join([f"Task: {state['asked']}", *lines])
        messages = LESSON.messages(request, today=date.today().isoformat())
        reply = run_blocking(meter.generate(messages, cap))
        ledger += meter.ledger
        return shorten(one_line(reply.text), MAX_LESSON_CHARS) if reply else ""

    def _confidence(self, step: Step) -> float | None:
        """A method that states none has at most the agreement of its samples."""
        has_own = self._settings.verbalize or self._settings.confidence == "weighed"
        if has_own or not step["reflections"]:
            return step["confidence"]
        last = step["reflections"][-1]
        count = self._settings.reflection_samples
        backers = sum(sample["content"] == step["content"] for sample in last["samples"])
        return backers / count if count > 1 else None
