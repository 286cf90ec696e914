import pytest

from surefoot.testing import ScriptedModel
from tests.world import FACTS, TWO_HOPS, agent_for, follows_chain, says

QUERIES = ["Ilse Brandt", "nothing", "nowhere", "Korvik"]


def test_the_tree_deepens_widens_and_backs_out():
    model = ScriptedModel(
        [*(says(f"Search: {query}") for query in QUERIES), says("Answer: Korvik")]
    )
    steps = agent_for(model, preset="auq").invoke(TWO_HOPS)["steps"]
    assert [(step["parent"], step["direction"]) for step in steps] == [
        (None, "deepen"),
        (0, "deepen"),
        (1, "deepen"),
        (1, "widen"),
        (0, "backtrack"),
        (4, "deepen"),
    ]
    assert "<widen>" in model.requests[2].prompt
    assert "<backtrack to step 1>" in model.requests[3].prompt


def test_a_passage_is_kept_once():
    script = [says("Search: the novel Salt Road"), says("Answer: Ilse Brandt")]
    result = agent_for(script, preset="auq").invoke(TWO_HOPS)
    assert [passage["text"] for passage in result["evidence"]] == [FACTS["Salt Road"]]
    assert [(s["passages"], s["overlap"]) for s in result["steps"][:2]] == [([0], 0), ([], 1)]


def test_a_search_that_raises_is_booked_and_the_run_goes_on():
    def broken(query):
        raise KeyError("no such index")

    result = agent_for(["Korvik"], broken).invoke(TWO_HOPS)
    assert (result["answer"], result["stop_reason"]) == ("Korvik", "search_error")
    assert any("no such index" in concern for concern in result["concerns"])


@pytest.mark.parametrize(("grade", "value"), [("4", 0.5), ("9", 0.5), ("-2", 0.1), ("eh", 0.1)])
def test_a_model_as_critic_sets_a_searchs_value(grade, value):
    result = agent_for([grade, "Korvik"], critic="model", tool_calls=1).invoke(TWO_HOPS)
    assert result["steps"][0]["value"] == value


@pytest.mark.parametrize("term", ["progress", "structure", "penalty", "cost_scale"])
def test_a_voi_term_switched_off_is_neutral_in_the_trace(term):
    def recorded(**settings):
        steps = agent_for(follows_chain(2), **settings).invoke(TWO_HOPS)["steps"]
        return {score[term] for step in steps for score in step["scores"].values()}

    assert recorded(**{term: False}) == {float(term == "cost_scale")} != recorded()


def test_guards_switched_off_are_absent_from_the_trace():
    def recorded(**settings):
        steps = agent_for(follows_chain(2), **settings).invoke(TWO_HOPS)["steps"]
        return steps[0]["scores"]["answer"]["guards"]

    assert (recorded(), recorded(guards=())) == (["weak_evidence", "search_first"], [])
