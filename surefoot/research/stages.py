"""Which stage comes next, and the reservation that is recorded before it runs."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

from langgraph.config import get_stream_writer
from langgraph.types import Command, Overwrite, Send

from surefoot.meter import Meter, clock, new_hold
from surefoot.meter.meter import Search
from surefoot.model.capped import CappedModel
from surefoot.nodes.begin import begin
from surefoot.research import planning
from surefoot.research.allowance import Allowance
from surefoot.research.finalize import finalize
from surefoot.research.investigation import collect
from surefoot.research.prompts import ResearchPrompts
from surefoot.research.settings import ResearchSettings
from surefoot.research.state import RESEARCH_VERSION, ResearchState
from surefoot.research.writing import parts_to_write
from surefoot.state.budget import total
from surefoot.state.schema import State, Update, check_version

PaidStage = Callable[[Allowance, Meter, ResearchPrompts], Awaitable[Update]]

# Graph steps from the start of each stage to the end of a written report.
STEPS_TO_WRITE = 2
STEPS_TO_INVESTIGATE = 2 + STEPS_TO_WRITE


def next_stage(now: Allowance) -> tuple[str, Mapping[str, Any]]:
    """The first stage that is due and can be paid for, and what to hold for it."""
    done, steps = now.state["done"], now.state["remaining_steps"] - 1
    if steps > STEPS_TO_INVESTIGATE and "collect" not in done and now.can_research:
        if "plan" not in done and planning.needs_model(now) and (tokens := now.planning_tokens()):
            return "plan", {"output_tokens": tokens, **now.room(0.5)}
        tokens = now.planning_tokens(now.settings.reflection_samples)
        if "reflect_on_plan" not in done and planning.is_doubtful(now) and tokens:
            return "reflect_on_plan", {"output_tokens": tokens, **now.room(0.25)}
    if "read_pages" not in done and "write" not in done:
        if steps >= STEPS_TO_INVESTIGATE and now.assignments:
            return "investigate", {}  # each agent reserves for itself, inside its assignment
        if steps > STEPS_TO_WRITE and now.pages:
            return "read_pages", {"tool_calls": len(now.pages), **now.room()}
    tokens = now.writing_tokens(len(parts_to_write(now)))
    if steps >= STEPS_TO_WRITE and "write" not in done and tokens:
        return "write", {"output_tokens": tokens, **now.balance.room(closing=True)}
    return "finalize", {}


@dataclass(frozen=True)
class Stages:
    model: CappedModel
    reader: Search | None
    settings: ResearchSettings
    prompts: ResearchPrompts

    async def begin(self, state: ResearchState) -> Command[str]:
        turn = begin(cast(State, state), self.settings)
        shared = {key: turn[key] for key in turn if key in ResearchState.__annotations__}
        plan = planning.own_questions(turn["asked"], turn["run_settings"]["max_sections"])
        fresh = {
            "version": RESEARCH_VERSION,
            "report": "",
            "summary": [],
            "summary_draft": "",
            "done": ["begin"],
            "deliveries": Overwrite([]),
        }
        return self._advance(state, shared | fresh | planning.adopted(plan))

    async def paid(self, stage: PaidStage, state: ResearchState) -> Command[str]:
        # One branch's failures say nothing about this stage's calls, so the meter is not told.
        sound = [charge for charge in state["ledger"] if not charge["error"]]
        meter = Meter(
            self.model,
            self.reader,
            hold=state["hold"],
            ledger=sound,
            node=stage.__name__,
            since=clock.running_since(state["clock"]),
        )
        update = await stage(self._allowance(state), meter, self.prompts)
        booked = meter.ledger[len(sound) :]
        # A stage whose hold was lost in a crash stays due, and runs again if it can be paid for.
        if not any(charge["outcome"] == "lost" for charge in booked):
            update["done"] = [*state["done"], stage.__name__]
        ledger = [*state["ledger"], *booked]
        return self._advance(state, update | {"ledger": ledger, "spent": total(ledger)})

    async def collect(self, state: ResearchState) -> Command[str]:
        return self._advance(state, collect(state) | {"done": [*state["done"], "collect"]})

    async def finalize(self, state: ResearchState) -> Update:
        return finalize(self._allowance(state))

    def _allowance(self, state: ResearchState) -> Allowance:
        check_version(state["version"], RESEARCH_VERSION)
        return Allowance(state, reads_pages=self.reader is not None)

    def _advance(self, state: ResearchState, update: Update) -> Command[str]:
        if reading := (update if "clock" in update else state)["clock"]:
            update = update | {"clock": clock.read(reading)}
        after = self._allowance(cast(ResearchState, {**state, **update}))
        stage, held = next_stage(after)
        work = after.assignments if stage == "investigate" else []
        event = {"event": "stage", "stage": stage, "spent": after.state["spent"]}
        get_stream_writer()(event | {"questions": [each["question"] for each in work]})
        return Command(
            update=update | {"hold": new_hold(**held)},
            goto=[Send(stage, assignment) for assignment in work] or stage,
        )
