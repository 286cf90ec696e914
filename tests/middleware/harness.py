"""A counting tool, scripted calls, and one way to run an agent in either mode."""

import asyncio
import uuid

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Budget
from surefoot.meter import holds
from surefoot.middleware import BudgetMiddleware, rounds
from surefoot.model.tool_calls import CONFIDENCE, EXPLANATION
from surefoot.testing import ScriptedModel

QUESTION = {"messages": [{"role": "user", "content": "When does the ferry leave?"}]}
ANSWER = "It leaves at noon."


class Crash(BaseException):
    """Nothing in the agent catches it, as with a killed process."""


def calls(*queries, confidence=None, why="", name="look"):
    stated = {} if confidence is None else {CONFIDENCE: confidence, EXPLANATION: why}
    made = [{"name": name, "args": {"query": q, **stated}, "id": uuid.uuid4().hex} for q in queries]
    return AIMessage("", tool_calls=made)


def greedy(width=1, **stated):
    """Calls tools for as long as any are offered."""

    def script(request):
        if not request.options.get("tools"):
            return ANSWER
        return calls(*(uuid.uuid4().hex for _ in range(width)), **stated)

    return script


def budget(tool_calls=8, output_tokens=24_000, **options):
    return BudgetMiddleware(Budget(tool_calls=tool_calls, output_tokens=output_tokens), **options)


def restart():
    """Forget what only this process knew."""
    rounds._tabs.clear()
    holds._open_tickets.clear()


def tool_results(result):
    return [message for message in result["messages"] if message.type == "tool"]


class Rig:
    def __init__(self, model, *middleware, mode="sync", body=None, **options):
        self.model = model if hasattr(model, "bind_tools") else ScriptedModel(model)
        self.mode, self.ran = mode, []
        self.config = {"configurable": {"thread_id": "1"}}

        @tool
        def look(query: str) -> str:
            """Look something up."""
            self.ran.append(query)
            return body(query) if body else f"found {query}"

        self.agent = create_agent(
            self.model, [look], middleware=middleware, checkpointer=InMemorySaver(), **options
        )

    def run(self, given=QUESTION, **config):
        config |= self.config
        if self.mode == "async":
            return asyncio.run(self.agent.ainvoke(given, config, durability="sync"))
        return self.agent.invoke(given, config, durability="sync")

    def streamed(self):
        chunks = self.agent.stream(QUESTION, self.config, stream_mode="messages")
        return [message for message, _ in chunks]

    @property
    def state(self):
        return self.agent.get_state(self.config).values
