"""An agent with two tools, for the tests of acting."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from surefoot import build_agent
from surefoot.testing import ScriptedModel
from tests.world import MARKED

QUESTION = {"question": "How many lamps does the warehouse hold?"}
ORDER = {"question": "Ship a lamp to Ada."}
STOCK, SHIP = 'Call: stock({"item": "lamp"})', 'Call: ship({"to": "Ada"})'


class TextOnly(ScriptedModel):
    bind_tools = BaseChatModel.bind_tools


class Shop:
    """An agent with two tools. `ran` lists their runs, each of which gives `outcome(argument)`."""

    def __init__(self, script, outcome=lambda argument: "412", model=TextOnly, **options):
        self.ran = []

        def stock(item: str):
            """Count an item."""
            self.ran.append(item)
            return outcome(item)

        def ship(to: str):
            """Ship a lamp."""
            return stock(to)

        self.model = model(script)
        self.agent = build_agent(self.model, tools=[stock, ship], prompts=MARKED, **options)


def native(name, confidence=0.95, **arguments):
    arguments |= {"action_confidence": confidence, "action_explanation": "Why not."}
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])
