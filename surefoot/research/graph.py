"""The researcher: its wiring, and the function that builds it."""

from functools import partial
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer

from surefoot.concurrency import Dual
from surefoot.config import Budget
from surefoot.errors import UsageError
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import Agent
from surefoot.model.providers import DEFAULT_HOSTED_MODEL, ModelLike, load_model
from surefoot.nodes.kit import Policies
from surefoot.research.investigation import investigate, read_pages
from surefoot.research.planning import plan, reflect_on_plan
from surefoot.research.prompts import ResearchPrompts
from surefoot.research.settings import default_settings
from surefoot.research.stages import Stages
from surefoot.research.state import Report, ResearchState
from surefoot.research.writing import write
from surefoot.state.schema import Input
from surefoot.tools.default import load_search
from surefoot.tools.tavily import Tavily


def build_graph(stages: Stages, agent: Agent) -> StateGraph[Any, Any, Any, Any]:
    context = stages.settings.as_defaults()
    graph = StateGraph(ResearchState, context, input_schema=Input, output_schema=Report)

    def add(name: str, run: Any, *destinations: str) -> None:
        graph.add_node(name, Dual(run, name), destinations=destinations or None)

    add("begin", stages.begin, "plan", "investigate", "finalize")
    add("plan", partial(stages.paid, plan), "reflect_on_plan", "investigate")
    add("reflect_on_plan", partial(stages.paid, reflect_on_plan), "investigate")
    add("investigate", partial(investigate, agent, stages.model.secrets))
    add("collect", stages.collect, "investigate", "read_pages", "write", "finalize")
    add("read_pages", partial(stages.paid, read_pages), "write", "finalize")
    add("write", partial(stages.paid, write), "finalize")
    add("finalize", stages.finalize)
    graph.add_edge(START, "begin")
    graph.add_edge("investigate", "collect")
    graph.add_edge("finalize", END)
    return graph


def build_researcher(
    model: ModelLike = DEFAULT_HOSTED_MODEL,
    search: Any = None,
    *,
    budget: Budget | None = None,
    base_url: str | None = None,
    prompts: ResearchPrompts | None = None,
    policies: Policies | None = None,
    checkpointer: Checkpointer = None,
    **settings: Any,
) -> Agent:
    """Build a graph that turns `{"question": ...}` or `{"messages": [...]}` into a cited report.

    Args:
        model: A LangChain chat model, "openai:NAME", "local" or "local:REPO_OR_FILE".
        search: As for `build_agent`. With `Tavily`, the best pages are also read in full.
        budget: The limits for each report, planning and writing included.
        base_url: An OpenAI-compatible server that serves the named model.
        settings: Any field of `ResearchSettings`, such as `max_sections=4`.
    """
    capped, search = load_model(model, base_url), load_search(search)
    defaults = default_settings(local=capped.local)
    chosen = defaults.updated(settings if budget is None else settings | {"budget": budget})
    prompts = prompts or ResearchPrompts()
    if not isinstance(prompts, ResearchPrompts):
        raise UsageError(f"prompts must be ResearchPrompts(...), not a {type(prompts).__name__}.")
    agent = build_agent(capped, search, prompts=prompts, policies=policies)
    reader = search.backend.reader if isinstance(search.backend, Tavily) else None
    graph = build_graph(Stages(capped, reader, chosen, prompts), agent)
    return Agent.of(graph.compile(checkpointer, name="surefoot_researcher"))
