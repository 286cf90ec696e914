"""Compare BudgetMiddleware with LangChain's limit middleware, under the same limits.

    python benchmarks/limit_middleware.py

The model is a scripted stand-in that calls a tool for as long as one is offered, and counts a word
as a token. This shows what each middleware enforces. It says nothing about answer quality.
"""

import uuid
from importlib.metadata import version

from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ToolCallLimitMiddleware,
)
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command

from surefoot import Budget
from surefoot.middleware import BudgetMiddleware
from surefoot.testing import ScriptedModel

TOOL_CALLS = 2
OUTPUT_TOKENS = 1000
MAX_APPROVALS = 6
STEP_LIMIT = 60
ANSWER = "The ferry leaves at noon."

CONTENDERS = {
    "ToolCallLimit(run_limit=2)": lambda: ToolCallLimitMiddleware(run_limit=TOOL_CALLS),
    'ToolCallLimit(run_limit=2, "end")': lambda: ToolCallLimitMiddleware(
        run_limit=TOOL_CALLS, exit_behavior="end"
    ),
    'ToolCallLimit(thread_limit=2, "end")': lambda: ToolCallLimitMiddleware(
        thread_limit=TOOL_CALLS, exit_behavior="end"
    ),
    "ModelCallLimit(run_limit=3)": lambda: ModelCallLimitMiddleware(run_limit=TOOL_CALLS + 1),
    "BudgetMiddleware": lambda: BudgetMiddleware(
        Budget(tool_calls=TOOL_CALLS, output_tokens=OUTPUT_TOKENS)
    ),
}


def trial(limiter, *, width=1, thinking=0, approvals=False, turns=1):
    """Tool calls run, tokens written and how it ended, in the last of `turns` questions."""
    ran, written = [], []

    def search(query: str) -> str:
        """Search the timetable."""
        ran.append(query)
        return "noon"

    def script(request):
        offered = width * bool(request.options.get("tools"))
        calls = [
            {"name": "search", "args": {"query": "ferry"}, "id": uuid.uuid4().hex}
            for _ in range(offered)
        ]
        return AIMessage("", tool_calls=calls) if calls else ANSWER

    class Counting(ScriptedModel):
        def _generate(self, *args, **kwargs):
            result = super()._generate(*args, **kwargs)
            written.append(result.generations[0].message.usage_metadata["output_tokens"])
            return result

    asking = [HumanInTheLoopMiddleware({"search": True})] if approvals else []
    agent = create_agent(
        Counting(script, thinking_tokens=thinking),
        [search],
        middleware=[*asking, limiter],
        checkpointer=InMemorySaver(),
    )
    for _ in range(turns):
        ran.clear()
        written.clear()
        ending = converse(agent)
    return len(ran), sum(written), ending


def converse(agent):
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": STEP_LIMIT}
    given = {"messages": [{"role": "user", "content": "When does the ferry leave?"}]}
    for _ in range(MAX_APPROVALS + 1):
        try:
            result = agent.invoke(given, config)
        except GraphRecursionError:
            return "error"
        if "__interrupt__" not in result:
            return "answer" if result["messages"][-1].text == ANSWER else "notice"
        given = Command(resume={"decisions": [{"type": "approve"}]})
    return "still asking"


def main():
    print(f"Scripted stand-in model; langchain {version('langchain')}.\n")
    print("| Middleware | One at a time | 5 in parallel | Approvals | Second turn | Reasoning |")
    print("|---|---|---|---|---|---|")
    for name, make in CONTENDERS.items():
        cells = []
        for options in ({}, {"width": 5}, {"approvals": True}, {"turns": 2}):
            calls, _, ending = trial(make(), **options)
            cells.append(f"{calls} run, {ending}")
        _, tokens, ending = trial(make(), thinking=400)
        print(f"| `{name}` | {' | '.join(cells)} | {tokens:,} tokens, {ending} |")


if __name__ == "__main__":
    main()
