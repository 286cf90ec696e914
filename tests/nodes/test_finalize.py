import pytest

from tests.world import (
    ONE_HOP,
    TWO_HOPS,
    agent_for,
    endless,
    follows_chain,
    kind_of,
    never_satisfied,
    says,
)


def only_dead_ends(request):
    return "Atlantis" if kind_of(request) == "answer" else says(f"Search: z{len(request.prompt)}")


@pytest.mark.parametrize(
    ("script", "options", "answer", "reason"),
    [
        (follows_chain(2), {"tool_calls": 2}, "Korvik", "answered"),
        (follows_chain(2), {"max_steps": 3}, "Korvik", "answered"),
        (["Atlantis"], {}, "Atlantis", "answered"),
        (["Atlantis"], {"tool_calls": 1}, "Atlantis", "tool_budget"),
        (follows_chain(2), {"tool_calls": 1}, None, "tool_budget"),
        (["unknown"], {}, None, "abstained"),
        (["Atlantis"], {"output_tokens": 20, "search": endless}, "Atlantis", "token_budget"),
        (["Atlantis"], {"output_tokens": 0, "tool_calls": 0}, None, "token_budget"),
        (["on and on " * 99], {"answer_tokens": 16, "tool_calls": 1}, None, "token_budget"),
        (never_satisfied, {"max_steps": 3, "search": endless}, "Atlantis", "max_steps"),
        (only_dead_ends, {"preset": "auq"}, "Atlantis", "stalled"),
        (["::"], {"tool_calls": 1}, None, "stalled"),
        ([TimeoutError()], {}, None, "model_error"),
    ],
)
def test_the_stop_reason(script, options, answer, reason):
    result = agent_for(script, **options).invoke(TWO_HOPS)
    assert (result["answer"], result["stop_reason"]) == (answer, reason)


@pytest.mark.parametrize(("floor", "answer"), [(0.6, "Ilse Brandt"), (0.61, None)])
def test_an_answer_below_the_floor_is_withheld(floor, answer):
    script = [says("Answer: Ilse Brandt", 0.6)]
    agent = agent_for(script, confidence="stated", reflection=False, abstain_below=floor)
    result = agent.invoke(ONE_HOP)
    assert (result["answer"], result["best_guess"]) == (answer, "Ilse Brandt")
    assert result["stop_reason"] == ("answered" if answer else "abstained")
    assert ("Ilse Brandt" in result["messages"][-1].text) == bool(answer)


def test_abstaining_does_not_hide_a_failure():
    def down(query):
        raise ConnectionError

    result = agent_for(["Atlantis"], down, abstain_below=0.9).invoke(ONE_HOP)
    assert (result["answer"], result["stop_reason"]) == (None, "search_error")


def test_a_draft_survives_the_failure_of_the_model():
    result = agent_for([says("Answer: Atlantis"), TimeoutError()]).invoke(ONE_HOP)
    assert (result["answer"], result["stop_reason"]) == ("Atlantis", "model_error")


@pytest.mark.parametrize(("finalizer", "answer"), [(True, "Ilse Brandt"), (False, "Brandt")])
def test_the_finalizer_repairs_at_no_cost(finalizer, answer):
    result = agent_for([says("Answer: Brandt")], finalizer=finalizer).invoke(ONE_HOP)
    assert result["answer"] == answer
    assert "finalize" not in [charge["node"] for charge in result["ledger"]]


def test_an_unsure_answer_carries_the_models_doubt():
    result = agent_for([says("Answer: Ilse Brandt", 0.3, "It may be a pen name.")]).invoke(ONE_HOP)
    assert "It may be a pen name." in result["concerns"]
