import pytest

from surefoot import build_agent
from tests.world import ONE_HOP, TWO_HOPS, agent_for, kind_of, library, says


@pytest.mark.parametrize("opening", ['{"search": "', "Search: ", "Let me look.\nSearch: "])
def test_15_a_cut_off_query_is_charged_and_never_sent(openai, tavily, web, opening):
    openai.reset([opening + "Ilse " * 100, says("Answer: Korvik")])
    result = agent_for(openai.model(), web, step_tokens=40).invoke(TWO_HOPS)
    assert tavily.queries == [TWO_HOPS["question"]]
    assert (result["ledger"][1]["outcome"], result["ledger"][1]["output_tokens"]) == ("cut", 40)
    assert {step["content"][0] for step in result["steps"][1:]} == {"Korvik"}


@pytest.mark.parametrize(
    ("reply", "stated"),
    [
        ("Ilse Brandt", None),
        ('```json\n{"answer": "Ilse Brandt", "confidence": 0.9}\n```', 0.9),
        ("<think>Answer: nobody</think>Answer: Ilse Brandt\nConfidence: 0.9", 0.9),
        ("Answer: Ilse Brandt\nConfidence: 7", None),
        ("Answer: Ilse Brandt\nConfidence: very high", None),
    ],
)
def test_16_any_shape_of_reply_is_read_and_unknown_confidence_is_not_high(openai, reply, stated):
    openai.reset(reply)
    result = agent_for(openai.model(), confidence="stated", reflection=False).invoke(ONE_HOP)
    assert result["answer"] == "Ilse Brandt"
    assert result["steps"][-1]["stated_confidence"] == stated
    assert result["confidence"] == (stated or 0)


@pytest.mark.parametrize("preset", ["surefoot", "voi", "auq"])
def test_16_a_bare_reply_is_an_answer_by_default(openai, preset):
    openai.reset("Ilse Brandt")
    assert build_agent(openai.model(), library(), preset=preset).invoke(ONE_HOP)["answer"] == (
        "Ilse Brandt"
    )


def test_17_best_of_n_is_n_capped_requests_without_n(openai):
    openai.reset(says("Answer: Ilse Brandt", 0.2))
    agent_for(openai.model(n=3), reflection_samples=4).invoke(ONE_HOP)
    assert [kind_of(request) for request in openai.requests].count("reflect") == 4
    assert all(request.cap and "n" not in request.body for request in openai.requests)


@pytest.mark.parametrize("options", [{}, {"temperature": 0.2}])
def test_18_no_sampling_option_is_sent_unless_the_user_set_it(openai, options):
    openai.reset(says("Answer: Ilse Brandt", 0.2))
    agent_for(openai.model(**options)).invoke(ONE_HOP)
    assert kind_of(openai.requests[-1]) == "reflect"
    for request in openai.requests:
        sampling = request.body.keys() & {"temperature", "logprobs", "stop"}
        assert {name: request.body[name] for name in sampling} == options
