"""A hard budget and AUQ's confidence control for any LangChain `create_agent`."""

from importlib.util import find_spec

if find_spec("langchain") is None:
    raise ImportError("surefoot.middleware needs LangChain: pip install 'surefoot[middleware]'")

from surefoot.middleware.budget import BudgetMiddleware
from surefoot.middleware.confidence import ConfidenceMiddleware

__all__ = ["BudgetMiddleware", "ConfidenceMiddleware"]
