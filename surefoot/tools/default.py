"""The search to use when none is given."""

import os
from typing import Any

from langchain_core.runnables import Runnable

from surefoot.errors import UsageError
from surefoot.state.records import Passage
from surefoot.tools.base import as_search


def load_search(search: Any) -> Runnable[str, list[Passage]]:
    if search is None:
        if not os.environ.get("TAVILY_API_KEY"):
            raise UsageError(
                "There is nothing to search. Set TAVILY_API_KEY for the web, or give your own "
                "documents: --docs PATH, or search=Documents(path) in Python."
            )
        from surefoot.tools.tavily import Tavily

        search = Tavily()
    return as_search(search)
