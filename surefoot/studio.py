"""The graphs that langgraph.json serves, with their model and search taken from the environment.

They are built on import. The server imports this once and off its event loop, so indexing blocks
no run, and a bad variable stops it at the start instead of failing every request.
"""

import os
from pathlib import Path

from surefoot.errors import UsageError
from surefoot.graphs.agent import build_agent
from surefoot.model.capped import CappedModel
from surefoot.model.providers import DEFAULT_HOSTED_MODEL, load_model
from surefoot.research.graph import build_researcher
from surefoot.tools.documents import Documents
from surefoot.tools.tavily import Tavily

EXAMPLE_DOCS = Path("examples/docs")


def _model() -> CappedModel:
    name, base_url = os.getenv("SUREFOOT_MODEL"), os.getenv("SUREFOOT_BASE_URL")
    if base_url and not name:
        raise UsageError("SUREFOOT_BASE_URL needs SUREFOOT_MODEL, the model's name on that server.")
    default = DEFAULT_HOSTED_MODEL if os.getenv("OPENAI_API_KEY") else "local"
    return load_model(name or default, base_url or None)


def _search() -> Documents | Tavily:
    if docs := os.getenv("SUREFOOT_DOCS"):
        return Documents(docs)
    if os.getenv("TAVILY_API_KEY"):
        return Tavily()
    if not EXAMPLE_DOCS.is_dir():
        raise UsageError("There is nothing to search. Set SUREFOOT_DOCS or TAVILY_API_KEY.")
    return Documents(EXAMPLE_DOCS)


model, search = _model(), _search()
agent = build_agent(model, search)
researcher = build_researcher(model, search)
