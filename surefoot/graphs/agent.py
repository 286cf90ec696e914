"""The agent: its wiring, and the function that builds it."""

import os
from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer

from surefoot.config import Budget, preset_settings
from surefoot.graphs import routes
from surefoot.graphs.calibration import calibrated
from surefoot.graphs.compiled import Agent
from surefoot.graphs.paid_steps import Node, PaidSteps, Route, edge
from surefoot.model.providers import DEFAULT_HOSTED_MODEL, ModelLike, load_model
from surefoot.nodes.act import act
from surefoot.nodes.answer import answer
from surefoot.nodes.approve import approve
from surefoot.nodes.decompose import decompose
from surefoot.nodes.finalize import finalize
from surefoot.nodes.kit import Kit, Policies
from surefoot.nodes.reflect import reflect
from surefoot.nodes.retrieve_context import retrieve_context
from surefoot.nodes.search import search
from surefoot.nodes.tool import tool
from surefoot.nodes.toolbox import Toolbox
from surefoot.nodes.verbalize_confidence import verbalize_confidence
from surefoot.policy.calibrator import Calibrator
from surefoot.prompts import Prompts
from surefoot.state.schema import Input, Result, State
from surefoot.tools.default import load_search

# Each node, and what follows it: a route that reads the state, or a fixed node.
WIRING: dict[Node, Route | str] = {
    act: routes.route_proposal,
    verbalize_confidence: routes.route_confidence,
    reflect: routes.route_reflection,
    retrieve_context: "reflect",
    search: routes.route_search,
    decompose: "act",
    approve: routes.route_approval,
    tool: "act",
    answer: routes.route_answer,
    finalize: END,
}


def build_graph(paid: PaidSteps) -> StateGraph[Any, Any, Any, Any]:
    context = paid.kit.settings.as_defaults()
    graph = StateGraph(State, context, input_schema=Input, output_schema=Result)
    # The graph shows only the moves that this agent can make.
    absent = {"decompose"} if paid.kit.toolbox else {"approve", "tool"}
    absent |= set() if paid.search else {"search"}

    def add(name: str, runnable: Any, then: Route | str) -> None:
        graph.add_node(name, runnable)
        if isinstance(then, str):
            graph.add_edge(name, then)
        else:
            targets = get_args(get_type_hints(then)["return"])
            graph.add_conditional_edges(name, edge(then), [t for t in targets if t not in absent])

    graph.add_edge(START, "begin")
    add("begin", paid.first(routes.route_begin), routes.route_begin)
    for node, then in WIRING.items():
        if node.__name__ not in absent:
            add(node.__name__, paid.of(node, then), then)
    return graph


def build_agent(
    model: ModelLike = DEFAULT_HOSTED_MODEL,
    search: Any = None,
    *,
    tools: Sequence[Any] = (),
    budget: Budget | None = None,
    preset: str = "surefoot",
    base_url: str | None = None,
    calibration: str | os.PathLike[str] | Calibrator | None = None,
    risk: float | None = None,
    prompts: Prompts | None = None,
    policies: Policies | None = None,
    checkpointer: Checkpointer = None,
    **settings: Any,
) -> Agent:
    """Build an agent that answers `{"question": ...}` or `{"messages": [...]}` within a budget.

    Args:
        model: A LangChain chat model, "openai:NAME", "local" or "local:REPO_OR_FILE".
        search: `Documents(path)`, `Tavily(...)`, or any LangChain retriever, tool or function.
            Without it or `tools`, Tavily is used if TAVILY_API_KEY is set.
        tools: LangChain tools, or functions with docstrings, for the agent to act with.
        budget: The limits for each question.
        preset: "surefoot", or "voi" or "auq" to follow one paper.
        base_url: An OpenAI-compatible server that serves the named model.
        calibration: A file from `surefoot calibrate`. The default local model has its own.
        risk: Abstain so that at most this share of the answers given are wrong.
        settings: Any field of `Settings`, such as `confidence_threshold=0.9`.
    """
    capped = load_model(model, base_url)
    toolbox = Toolbox(tools, capped) if tools else None
    defaults = preset_settings(preset, local=capped.local, acting=bool(toolbox))
    given = settings if budget is None else settings | {"budget": budget}
    kit = Kit(
        defaults.updated(given), prompts or Prompts(), policies or Policies(), capped.local, toolbox
    )
    kit = calibrated(kit, capped.name, preset, calibration, risk, given)
    if toolbox:
        toolbox.is_native(kit.settings)  # refuses now what it would refuse in mid-run
    backend = None if toolbox and search is None else load_search(search)
    graph = build_graph(PaidSteps(capped, backend, kit))
    return Agent.of(graph.compile(checkpointer, name="surefoot"))
