"""Run a node behind the meter, and reserve for the node that follows it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import cast

from langgraph.errors import GraphInterrupt

from surefoot.concurrency import Dual
from surefoot.errors import CredentialsError
from surefoot.meter import Meter, clock, new_hold
from surefoot.meter.meter import Search
from surefoot.model.capped import CappedModel
from surefoot.nodes.act import hold_for_act
from surefoot.nodes.begin import begin
from surefoot.nodes.kit import Kit
from surefoot.nodes.search import pending_queries
from surefoot.nodes.situation import Situation
from surefoot.state.budget import total
from surefoot.state.records import Hold
from surefoot.state.schema import STATE_VERSION, State, Update, check_version

Node = Callable[[Situation, Meter, Kit], Awaitable[Update]]
Route = Callable[[Situation], str]


@dataclass(frozen=True)
class PaidSteps:
    model: CappedModel
    search: Search | None
    kit: Kit

    def first(self, route: Route) -> Dual[State, Update]:
        async def run(state: State) -> Update:
            tools = list(self.kit.toolbox.tools) if self.kit.toolbox else []
            equipment = {"tools": tools, "has_search": self.search is not None}
            return self._with_hold(state, begin(state, self.kit.settings) | equipment, route)

        return Dual(run, "begin")

    def of(self, node: Node, then: Route | str) -> Dual[State, Update]:
        async def run(state: State) -> Update:
            check_version(state["version"], STATE_VERSION)
            meter = Meter(
                self.model,
                self.search,
                hold=state["hold"],
                ledger=state["ledger"],
                node=node.__name__,
                since=clock.running_since(state["clock"]),
            )
            try:
                update = await node(Situation(state), meter, self.kit)
            except (GraphInterrupt, CredentialsError):
                meter.release()
                raise
            meter.close()
            if len(meter.ledger) > len(state["ledger"]):
                update |= {"ledger": meter.ledger, "spent": total(meter.ledger)}
            if reading := state["clock"]:
                update["clock"] = clock.read(reading)
            return self._with_hold(state, update, then)

        return Dual(run, node.__name__)

    def _with_hold(self, state: State, update: Update, then: Route | str) -> Update:
        after = cast(State, {**state, **update})
        next_step = Situation(after | {"remaining_steps": after["remaining_steps"] - 1})
        following = then if isinstance(then, str) else then(Situation(after))
        return update | {"hold": _hold_for(following, next_step, self.kit)}


def edge(route: Route) -> Dual[State, str]:
    async def run(state: State) -> str:
        return route(Situation(state))

    return Dual(run, route.__name__)


def _hold_for(node: str, now: Situation, kit: Kit) -> Hold:
    balance, settings = now.balance, now.settings
    if node == "act":
        return hold_for_act(now, kit)
    if node == "reflect":
        most = balance.affordable_samples * settings.reflection_depth * settings.step_tokens
        return new_hold(output_tokens=int(min(balance.spare_tokens, most)), **balance.room())
    if node == "search":
        return new_hold(tool_calls=len(pending_queries(now)), seconds=balance.spare_seconds)
    if node == "tool":
        return new_hold(tool_calls=1, seconds=balance.spare_seconds)
    return new_hold()
