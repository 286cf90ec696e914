"""A compiled graph that langchain-core's implicit step limit does not cut short."""

from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import DEFAULT_RECURSION_LIMIT, var_child_runnable_config
from langgraph.graph.state import CompiledStateGraph

from surefoot.config import Budget
from surefoot.errors import UsageError

LIFTED_LIMIT = 10_000
THREADS = 16  # Python's default on two cores is 6, fewer than a report's sub-questions


class Agent(CompiledStateGraph[Any, Any, Any, Any]):
    """`batch`, pipes, tools and `astream_events` fill in a limit of 25 that nobody chose.

    It cannot be told from a chosen 25, so exactly 25 is lifted. Any other limit is obeyed, and the
    run finalizes in time. The budget and `max_steps` bound a run either way.
    """

    @classmethod
    def of(cls, graph: CompiledStateGraph[Any, Any, Any, Any]) -> Self:
        return cls(
            **{name: value for name, value in vars(graph).items() if name != "__orig_class__"}
        )

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        config = self._lifted(config)
        sources = (self.config, var_child_runnable_config.get(), config)
        if not any(each and each.get("max_concurrency") for each in sources):
            config = {**(config or {}), "max_concurrency": THREADS}
        return super().stream(_checked(input), config, **kwargs)

    def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return super().astream(_checked(input), self._lifted(config), **kwargs)

    def _lifted(self, config: RunnableConfig | None) -> RunnableConfig | None:
        given = {**(var_child_runnable_config.get() or {}), **(config or {})}
        if given.get("recursion_limit") != DEFAULT_RECURSION_LIMIT:
            return config
        own_limit = (self.config or {}).get("recursion_limit", LIFTED_LIMIT)
        return {**(config or {}), "recursion_limit": own_limit}


def _checked(input: Any) -> Any:
    """The input is checkpointed as it is, and checkpointers object to classes they do not know."""
    if isinstance(input, str | list | tuple):
        raise UsageError(
            f"The input is a {type(input).__name__}. Pass {{'question': TEXT}} or "
            "{'messages': [...]}."
        )
    if isinstance(input, dict) and isinstance(budget := input.get("budget"), Budget):
        return input | {"budget": budget.stated}
    return input
