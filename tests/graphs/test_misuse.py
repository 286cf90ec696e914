"""A newcomer's first mistakes each get one line that says what to write."""

import pytest
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Budget, Prompts, UsageError, build_agent
from surefoot.testing import ScriptedModel
from tests.servers.openai import OpenAIServer
from tests.world import ONE_HOP, library, says


def agent(search=None, **options):
    return build_agent(ScriptedModel([says("Ilse Brandt")]), search or library(), **options)


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: agent().invoke("Who?"), "'question': TEXT"),
        (lambda: agent().invoke([("user", "Who?")]), "'messages'"),
        (lambda: Budget(2, 300), "tool_calls="),
        (lambda: agent(seconds=5), r"budget=Budget\(seconds="),
        (lambda: agent(prompts={"act": "Be brief."}), "Prompts"),
        (lambda: agent(prompts=Prompts(act="Be brief.")), "takes a Prompt"),
        (lambda: agent(InMemoryVectorStore(None)), "as_retriever"),
    ],
)
def test_a_mistake_names_its_remedy(mistake, remedy):
    with pytest.raises(UsageError, match=remedy):
        mistake()


def test_a_budget_in_the_input_is_checkpointed_as_plain_data(call):
    saver, thread = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    limited = agent(budget=Budget(output_tokens=900, seconds=60), checkpointer=saver)
    result = call(limited, ONE_HOP | {"budget": Budget(tool_calls=1, seconds=None)}, thread)
    assert result["limits"] == {"tool_calls": 1, "output_tokens": 900}
    assert not any(b"surefoot.config" in stored for _, stored in saver.blobs.values())


@pytest.mark.parametrize("status", [402, 413, 422])
def test_a_request_that_is_turned_away_is_neither_charged_nor_repeated(status):
    with OpenAIServer([status]) as server:
        result = build_agent(server.model(), library()).invoke(ONE_HOP)
    assert (result["stop_reason"], result["spent"]["output_tokens"]) == ("model_error", 0)
    assert len(server.requests) == 1
