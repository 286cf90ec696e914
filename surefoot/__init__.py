"""A LangGraph agent that keeps to its budget, always returns, and says how far to trust it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surefoot.config import Budget, Settings
    from surefoot.errors import CredentialsError, SearchError, SurefootError, UsageError
    from surefoot.graphs.agent import build_agent
    from surefoot.model.capped import CappedModel
    from surefoot.nodes.kit import Policies
    from surefoot.policy.calibrator import Calibrator
    from surefoot.prompts import Prompt, Prompts
    from surefoot.research.graph import build_researcher
    from surefoot.tools.documents import Documents
    from surefoot.tools.tavily import Tavily
    from surefoot.trace import trace_view

# Imported on first use, so that `surefoot --help` does not wait for LangGraph.
_HOMES = {
    "Budget": "config",
    "Calibrator": "policy.calibrator",
    "CappedModel": "model.capped",
    "CredentialsError": "errors",
    "Documents": "tools.documents",
    "Policies": "nodes.kit",
    "Prompt": "prompts",
    "Prompts": "prompts",
    "SearchError": "errors",
    "Settings": "config",
    "SurefootError": "errors",
    "Tavily": "tools.tavily",
    "UsageError": "errors",
    "build_agent": "graphs.agent",
    "build_researcher": "research.graph",
    "trace_view": "trace",
}
__all__ = [
    "Budget",
    "Calibrator",
    "CappedModel",
    "CredentialsError",
    "Documents",
    "Policies",
    "Prompt",
    "Prompts",
    "SearchError",
    "Settings",
    "SurefootError",
    "Tavily",
    "UsageError",
    "build_agent",
    "build_researcher",
    "trace_view",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'surefoot' has no attribute {name!r}")
    return getattr(import_module(f"surefoot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
