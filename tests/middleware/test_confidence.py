import pytest
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from pydantic import BaseModel

from surefoot import UsageError
from surefoot.middleware import ConfidenceMiddleware
from surefoot.middleware.confidence import DISAGREED, NOT_STATED, REPEATED
from surefoot.middleware.proposals import Response, read
from surefoot.model.tool_calls import (
    CONFIDENCE,
    EXPLANATION,
    call_key,
    read_confidence,
    with_confidence,
)
from tests.middleware.harness import ANSWER, Rig, budget, calls
from tests.servers.openai import Say

SURE = f"{ANSWER}\nConfidence: 0.95\nExplanation: The timetable says so."


def doubted():
    return [
        calls("wrong", confidence=0.3, why="It may be the old pier."),
        calls("loner", confidence=1.0),
        calls("right", confidence=0.8),
        calls(" Right", confidence=0.7),
        SURE,
    ]


def remembered(request):
    made = (call for m in request.messages for call in getattr(m, "tool_calls", []))
    return [call["args"][EXPLANATION] for call in made if EXPLANATION in call["args"]]


def test_sure_actions_cost_nothing_more_and_leave_no_trace(mode):
    rig = Rig([calls("a", confidence=0.9), SURE], ConfidenceMiddleware(), mode=mode)
    result = rig.run()
    assert len(rig.model.requests) == 2
    assert result["messages"][1].tool_calls[0]["args"] == {"query": "a"}
    assert (result["messages"][-1].text, result["confidence"]) == (ANSWER, 0.95)
    assert result["concerns"] == []


@pytest.mark.parametrize("order", [0, 1, -1])
def test_only_the_action_that_wins_the_vote_runs(order, mode):
    stack = [ConfidenceMiddleware(), budget()][::order] if order else [ConfidenceMiddleware()]
    rig = Rig(doubted(), *stack, mode=mode)
    result = rig.run()
    assert rig.ran == ["right"]
    assert all("old pier" in request.prompt for request in rig.model.requests[1:4])
    assert result["confidence_steps"][0]["reflections"][0]["score"] == pytest.approx(0.5)
    assert len(result["messages"]) == 4
    if order:
        assert result["spent"]["output_tokens"] == 4 * 8 + len(SURE.split())


@pytest.mark.parametrize("order", [1, -1])
def test_reflection_never_takes_the_answers_reserve(order):
    script = [calls("a", confidence=0.1), SURE]
    rig = Rig(script, *[ConfidenceMiddleware(), budget(1, 600)][::order])
    result = rig.run()
    assert (rig.ran, len(rig.model.requests)) == (["a"], 2)
    assert (result["messages"][-1].text, result["confidence"]) == (ANSWER, 0.95)


def test_a_run_with_no_answer_has_no_confidence():
    result = Rig([calls("a", confidence=1.0)], ConfidenceMiddleware(), budget(1)).run()
    assert (result["confidence"], result["stop_reason"]) == (0, "tool_budget")


def test_an_unknown_confidence_is_low():
    rig = Rig([ANSWER], ConfidenceMiddleware())
    result = rig.run()
    assert len(rig.model.requests) == 4
    assert (result["confidence"], result["concerns"]) == (0, [NOT_STATED])


def test_remaining_doubts_are_in_the_result():
    script = [f"{time}\nConfidence: 0.5\nExplanation: A guess." for time in ("9", "12", "12", "3")]
    result = Rig(script, ConfidenceMiddleware()).run()
    assert (result["messages"][-1].text, result["concerns"]) == ("12", ["A guess.", DISAGREED])


def test_failed_samples_leave_the_proposal_standing():
    result = Rig(["12\nConfidence: 0.5", RuntimeError("down")], ConfidenceMiddleware()).run()
    assert (result["messages"][-1].text, result["confidence"]) == ("12", 0.5)


def test_memory_is_windowed_and_expands_once():
    script = [*(calls(q, confidence=0.9, why=q) for q in "abc"), "12\nConfidence: 0.2"]
    rig = Rig(script, ConfidenceMiddleware(window=2, samples=1))
    rig.run()
    assert list(map(remembered, rig.model.requests[3:])) == [[*"bc"], [*"bc"], [*"abc"]]


def test_repeating_without_progress_lowers_confidence():
    script = [*(calls(q, confidence=1.0) for q in "aaa"), SURE]
    steps = Rig(script, ConfidenceMiddleware(threshold=0)).run()["confidence_steps"]
    assert [step["confidence"] for step in steps[:3]] == [1, 0.5, 0.25]


def test_a_repeat_is_reflected_on():
    rig = Rig([*(calls(q, confidence=1.0) for q in "aab"), SURE], ConfidenceMiddleware(samples=1))
    rig.run()
    assert rig.ran == ["a", "b"]
    assert REPEATED in rig.model.requests[2].prompt


@pytest.mark.parametrize("metered", [False, True])
def test_only_chosen_messages_are_streamed(server, metered):
    unsure = Say(tool_calls=(("look", {"query": "wrong", CONFIDENCE: 0.1}),))
    server.reset([unsure, SURE])
    rig = Rig(server.model(), ConfidenceMiddleware(), *[budget()] * metered)
    assert [message.text for message in rig.streamed()] == [ANSWER]
    assert CONFIDENCE in server.requests[0].body["tools"][0]["function"]["parameters"]["required"]


@pytest.mark.parametrize("responses_api", [False, True])
def test_the_real_client_reflects_within_the_budget(server, responses_api, mode):
    def look(query, confidence):
        return Say(tool_calls=(("look", {"query": query, CONFIDENCE: confidence}),))

    server.reset([look("wrong", 0.1), *[look("right", 0.9)] * 3, SURE])
    model = server.model(use_responses_api=responses_api)
    rig = Rig(model, budget(1), ConfidenceMiddleware(), mode=mode)
    result = rig.run()
    assert (rig.ran, result["messages"][-1].text) == (["right"], ANSWER)
    assert result["spent"]["output_tokens"] == server.output_tokens


def test_a_structured_answer_gives_its_own_confidence(server):
    class Departure(BaseModel):
        time: str
        confidence: float

    server.reset(['{"time": "12", "confidence": 0.9}'])
    stack = ConfidenceMiddleware(), budget()
    result = Rig(server.model(), *stack, response_format=ProviderStrategy(Departure)).run()
    assert (result["structured_response"].time, result["confidence"]) == ("12", 0.9)


@pytest.mark.parametrize(
    ("text", "answer", "confidence"),
    [
        ("Noon.\n\n**Confidence:** 80%\n**Explanation:** Posted.", "Noon.", 0.8),
        ("Noon. Confidence: 0.8 Explanation: Posted.", "Noon.", 0.8),
        ("Noon.\nExplanation: Posted.\nConfidence: 0.8", "Noon.", 0.8),
        ("Noon.\nConfidence: high", "Noon.", None),
        ("Plan: go.\nConfidence: a trait\nMore.\nConfidence: 1", None, 1),
    ],
)
@pytest.mark.parametrize("blocks", [False, True])
def test_only_the_closing_lines_are_removed(text, answer, confidence, blocks):
    proposal = read(Response([AIMessage([{"type": "text", "text": text}] if blocks else text)]), [])
    assert proposal.response.result[0].text == (answer or text.rpartition("\n")[0])
    assert proposal.stated.confidence == confidence


@pytest.mark.parametrize("value", [85, -1, "high", True, float("nan"), [1]])
def test_an_unreadable_confidence_makes_the_whole_action_unknown(value):
    both = calls("a", confidence=0.9).tool_calls + calls("b", confidence=value).tool_calls
    assert read_confidence(both).confidence is None


def test_calls_are_compared_by_what_they_do():
    def key(message):
        return call_key(message.tool_calls[0])

    assert key(calls("B ", confidence=1)) == key(calls("b"))
    assert key(calls("a")) != key(calls("a", name="delete"))


def test_schemas_that_cannot_take_a_confidence():
    @tool
    def clash(action_confidence: float) -> str:
        """Has our argument."""

    assert with_confidence({"type": "web_search"}) == {"type": "web_search"}
    with pytest.raises(UsageError, match="clash"):
        with_confidence(clash)


@pytest.mark.parametrize(
    "closing",
    ["\n\n---\n**Confidence:** 0.95", "\nConfidence: High (0.95)", "\nConfidence level: 95%"],
)
def test_the_closing_lines_may_be_dressed_up(closing):
    result = Rig([f"{ANSWER}{closing}\nExplanation: Stated."], ConfidenceMiddleware()).run()
    assert (result["messages"][-1].text, result["confidence"]) == (ANSWER, 0.95)


def test_prose_in_other_words_is_not_disagreement():
    wordings = [
        "It is blue because molecules of the air scatter the short waves the most.",
        "Sunlight has short and long waves, and the red do not scatter as much.",
        "In the air there is more scatter for blue than for the red in sunlight.",
    ]
    script = [f"{wording}\nConfidence: 0.8" for wording in (wordings[0], *wordings)]
    result = Rig(script, ConfidenceMiddleware()).run()
    assert (result["confidence"], result["concerns"]) == (0.8, [])
