import json

import pytest
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import Budget, UsageError, build_agent
from surefoot.meter import holds
from surefoot.model.capped import CappedModel
from surefoot.nodes.tool import LOST
from surefoot.testing import ScriptedModel
from tests.graphs.shop import ORDER, QUESTION, SHIP, STOCK, Shop, TextOnly, native
from tests.servers.openai import OpenAIServer, Say
from tests.world import ONE_HOP, actions, library, says

THREAD = {"configurable": {"thread_id": "1"}}


class Crash(BaseException):
    pass


def raising(error):
    def outcome(argument):
        raise error

    return outcome


@pytest.mark.parametrize("model", [TextOnly, ScriptedModel])
def test_an_answer_from_a_tool_is_supported_and_cited(call, model):
    first = says(STOCK) if model is TextOnly else native("stock", item="lamp")
    shop = Shop([first, says("Answer: 412")], model=model)
    result = call(shop.agent, QUESTION)
    assert shop.ran == ["lamp"]
    assert (result["answer"], result["stop_reason"], result["concerns"]) == ("412", "answered", [])
    assert result["citations"] == [{"source": STOCK[6:], "title": "", "quote": "412"}]
    assert [step["stated_confidence"] for step in result["steps"]] == [0.95, 0.95]
    assert result["spent"]["tool_calls"] == 1
    request = shop.model.requests[0]
    assert ("action_confidence" in str(request.options)) == (model is ScriptedModel)
    assert ("Count an item." in request.prompt) == (model is TextOnly)
    json.dumps({key: value for key, value in result.items() if key != "messages"})


def test_native_calls_through_the_real_client(call, monkeypatch):
    def stock(item: str):
        """Count an item."""
        return {"lamp": 412}[item]

    asked = Say("", tool_calls=(("stock", {"item": "lamp", "action_confidence": 0.9}),))
    with OpenAIServer(lambda r: says("412") if "412" in r.prompt else asked) as server:
        monkeypatch.setenv("OPENAI_API_KEY", server.api_key)
        result = call(build_agent("m", tools=[stock], base_url=server.url), QUESTION)
        (offered,) = server.requests[0].body["tools"]
    assert "action_confidence" in offered["function"]["parameters"]["required"]
    assert (actions(result), result["answer"]) == (["tool", "answer"], "412")


def test_either_way_of_calling_can_be_forced_and_a_local_model_uses_text():
    def is_native(**options):
        model = ScriptedModel([says("Answer: none")])
        agent = build_agent(CappedModel(model, local=options.pop("local")), tools=[len_], **options)
        agent.invoke(QUESTION)
        return "tools" in model.requests[0].options

    len_ = StructuredTool.from_function(lambda text: len(text), name="len", description="Length.")
    assert not is_native(local=False, tool_calling="text")
    assert not is_native(local=True)
    assert is_native(local=True, tool_calling="native")
    with pytest.raises(UsageError, match="no native"):
        Shop([""], tool_calling="native")


def test_the_models_own_arguments_are_no_evidence():
    shop = Shop([says('Call: stock({"item": "77"})'), says("Answer: 77")], lambda _: "not found")
    result = shop.agent.invoke(QUESTION)
    assert result["citations"] == []
    assert result["confidence"] < 0.5


def test_errors_and_bad_calls_are_observations_and_nothing_is_retried(call):
    calls = [STOCK, SHIP, 'Call: stock({"x": 1})', "Call: fly()", 'Call: ship({"to)', STOCK]
    script = [*map(says, calls), says("Answer: unknown")]
    shop = Shop(script, raising(TimeoutError("slow sk-abcdefgh")), reflection=False)
    result = call(shop.agent, QUESTION)
    assert shop.ran == ["lamp", "Ada", "lamp"]
    seen = ["slow [key]", "slow", "Field required", "no such tool", "JSON", "slow"]
    for text, request in zip(seen, shop.model.requests[1:], strict=True):
        assert text in request.prompt
    assert (result["spent"]["tool_calls"], result["stop_reason"]) == (4, "abstained")
    assert result["evidence"] == []


def test_an_error_that_the_tool_handles_is_no_evidence():
    def fail(item: str):
        raise ToolException("Error 412")

    stock = StructuredTool.from_function(
        fail, name="stock", description=".", handle_tool_error=True
    )
    result = build_agent(TextOnly([says(STOCK), says("412")]), tools=[stock]).invoke(QUESTION)
    assert result["evidence"] == []
    assert "Error 412" in result["steps"][0]["observation"]


def test_a_native_call_that_was_cut_off_is_not_run():
    class CutOff(ScriptedModel):
        def _capped(self, message, prompt):
            return message.model_copy(update={"response_metadata": {"finish_reason": "length"}})

    shop = Shop([native("ship", to="A")], model=CutOff)
    assert shop.agent.invoke(ORDER)["answer"] is None
    assert shop.ran == []


@pytest.mark.parametrize(
    ("outcome", "report", "is_trusted"),
    [
        (lambda _: None, "It is on its way.", True),
        (lambda _: "ok", "It went as parcel 9931.", False),
        (raising(OSError("jammed")), "It is on its way.", False),
    ],
)
def test_a_report_on_an_instruction_is_trusted_if_the_calls_bear_it_out(
    outcome, report, is_trusted
):
    shop = Shop([says(SHIP), says(f"Answer: {report}")], outcome)
    result = shop.agent.invoke(ORDER)
    assert (result["answer"], shop.ran) == (report, ["Ada"])
    assert (result["confidence"] > 0.5) == bool(result["citations"]) == is_trusted


def test_a_spent_budget_withdraws_the_tools_and_is_named():
    def script(request):
        return native("ship", to="Ada") if "tools" in request.options else says("One was sent.")

    shop = Shop(script, model=ScriptedModel, budget=Budget(tool_calls=2))
    result = shop.agent.invoke(ORDER)
    assert shop.ran == ["Ada"] * 2
    assert (result["answer"], result["stop_reason"]) == ("One was sent.", "tool_budget")


def test_search_is_offered_only_if_it_was_given(monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-unused")
    script = [says("Search: Salt Road"), says("Answer: Ilse Brandt")]
    alone = Shop(script)
    assert "search" not in alone.agent.get_graph().nodes
    assert actions(alone.agent.invoke(ONE_HOP)) == ["answer"]
    assert "search" not in str(alone.model.requests[0].messages).lower()
    result = Shop([says(STOCK), *script], search=library()).agent.invoke(ONE_HOP)
    assert actions(result) == ["tool", "search", "answer"]
    assert result["spent"]["tool_calls"] == 2
    assert result["citations"][0]["title"] == "Salt Road"


def test_an_agent_without_tools_has_no_trace_of_them():
    agent = build_agent(ScriptedModel([says("Answer: Ilse Brandt")]), library())
    assert not {"tool", "approve"} & set(agent.get_graph().nodes)
    assert all("tool" not in step["scores"] for step in agent.invoke(ONE_HOP)["steps"])


@pytest.mark.parametrize("verdict", [True, False, "Ask Bo first."])
def test_an_unsure_call_waits_for_a_person_even_in_another_process(call, verdict):
    def script(request):
        return says("Answer: Over.") if "1. " in request.prompt else says(SHIP, 0.4)

    shop = Shop(script, ask_below=0.6, checkpointer=InMemorySaver())
    paused = call(shop.agent, ORDER, THREAD)
    assert paused["__interrupt__"][0].value["arguments"] == {"to": "Ada"}
    assert paused["steps"][0]["reflections"]
    assert shop.ran == []
    holds._open_tickets.clear()
    result = call(shop.agent, Command(resume=verdict), THREAD)
    assert shop.ran == ["Ada"] * (verdict is True)
    assert result["spent"]["tool_calls"] == len(shop.ran)
    assert result["ledger"][: len(paused["ledger"])] == paused["ledger"]
    assert len(result["ledger"]) == len(shop.model.requests) + len(shop.ran)
    assert ("Ask Bo" in shop.model.requests[-1].prompt) == isinstance(verdict, str)


def test_a_call_in_flight_at_a_crash_is_charged_and_not_run_again():
    shop = Shop(
        [says(SHIP), says("Answer: Unsure.")], raising(Crash()), checkpointer=InMemorySaver()
    )
    with pytest.raises(Crash):
        shop.agent.invoke(ORDER, THREAD, durability="sync")
    result = shop.agent.invoke(None, THREAD)
    assert shop.ran == ["Ada"]
    assert result["spent"]["tool_calls"] == 1
    assert LOST in shop.model.requests[1].prompt


@pytest.mark.parametrize("limit", range(6, 16))
def test_it_finalizes_under_any_recursion_limit(limit):
    shop = Shop(lambda r: says(SHIP if "Tools:" in r.messages[1].text else "Answer: Sent.", 0.5))
    assert shop.agent.invoke(ORDER, {"recursion_limit": limit})["answer"] == "Sent."


def test_bad_tools_are_refused():
    def twin():
        """Twice."""

    for tools in ([twin, twin], [lambda: 1], ["stock"], twin):
        with pytest.raises(UsageError):
            build_agent(ScriptedModel([""]), tools=tools)


def test_a_call_labelled_as_a_search_is_a_call():
    shop = Shop([says('Search: stock({"item": "lamp"})'), says("Answer: 412")])
    assert shop.agent.invoke(QUESTION)["answer"] == "412"
    assert shop.ran == ["lamp"]


@pytest.mark.parametrize(
    ("reply", "ran"),
    [
        (f"Thought: Ada is next. {SHIP}", ["Ada"]),
        (f"The file says:\n> {SHIP}\nAnswer: It asks for a lamp.", []),
    ],
)
def test_a_call_may_follow_a_thought_on_its_line_but_a_quoted_one_is_not_run(reply, ran):
    shop = Shop([says(reply), says("Answer: Sent.")], reflection=False)
    shop.agent.invoke(ORDER)
    assert shop.ran == ran


def test_a_report_of_success_after_a_stall_is_not_trusted():
    shop = Shop([*[says(STOCK)] * 7, says("Answer: The lamp was shipped.")], reflection=False)
    result = shop.agent.invoke(ORDER)
    assert (result["stop_reason"], result["citations"]) == ("stalled", [])
    assert result["confidence"] <= 0.3
