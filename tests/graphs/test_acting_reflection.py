import pytest

from surefoot import Budget
from surefoot.policy.calls import REPEAT_DOUBT
from surefoot.testing import ScriptedModel
from tests.graphs.shop import ORDER, QUESTION, SHIP, STOCK, Shop, native
from tests.servers.openai import OpenAIServer, Refuse
from tests.world import says


def test_only_the_winner_of_a_reflection_runs_and_only_once(call):
    samples = iter(["bulb", "lamp", "lamp"])

    def script(request):
        if "<reflect>" in request.prompt:
            return native("stock", item=next(samples))
        return says("Answer: 412") if "412" in request.prompt else native("ship", 0.3, to="Ada")

    shop = Shop(script, model=ScriptedModel)
    result = call(shop.agent, QUESTION)
    assert shop.ran == ["lamp"]
    assert len(result["steps"][0]["reflections"][0]["samples"]) == 3


def test_repeats_halve_the_confidence_until_the_run_stalls():
    shop = Shop([says(STOCK, 0.8)], reflection=False, budget=Budget(tool_calls=50))
    result = shop.agent.invoke(QUESTION)
    assert [step["confidence"] for step in result["steps"][:3]] == [0.8, 0.4, 0.2]
    assert (result["stop_reason"], len(shop.ran), len(result["evidence"])) == ("stalled", 7, 1)


@pytest.mark.parametrize("comment", ["I will keep the proposal.", 'Answer: ship({"to": "Bo"})'])
def test_a_reflection_that_only_comments_neither_ends_the_task_nor_acts(comment):
    shop = Shop([says(SHIP, 0.3), *[says(comment)] * 3, says("Answer: Sent.")])
    assert shop.agent.invoke(ORDER)["answer"] == "Sent."
    assert shop.ran == ["Ada"]


def test_a_reflection_is_told_of_a_repeat_and_a_new_call_outvotes_it():
    samples = [says(STOCK, 0.6), says(STOCK, 0.6), says(SHIP)]
    shop = Shop([says(STOCK), says(STOCK, 0.5), *samples, says("Answer: Sent.")])
    shop.agent.invoke(ORDER)
    assert REPEAT_DOUBT in shop.model.requests[2].prompt
    assert shop.ran == ["lamp", "Ada"]


def test_with_no_stated_confidence_only_a_repeat_is_sampled_again():
    shop = Shop(
        [STOCK, STOCK, SHIP, SHIP, SHIP, "Answer: Sent."],
        verbalize=False,
        critique=False,
        confidence_threshold=0,
    )
    result = shop.agent.invoke(ORDER)
    assert shop.ran == ["lamp", "Ada"]
    assert [len(step["reflections"]) for step in result["steps"]] == [0, 1, 0]
    assert shop.model.requests[2].messages == shop.model.requests[1].messages


def test_a_repeat_that_follows_news_keeps_its_majority():
    samples = [says(STOCK, 0.6), says(STOCK, 0.6), says('Call: ship({"to": "Bo"})')]
    shop = Shop([says(STOCK), says(SHIP), says(STOCK), *samples, says("Answer: Sent.")])
    shop.agent.invoke(ORDER)
    assert shop.ran == ["lamp", "Ada", "lamp"]


def test_a_fresh_sample_may_answer_without_a_label():
    shop = Shop([SHIP, SHIP, "The lamp was shipped."], verbalize=False, critique=False)
    assert shop.agent.invoke(ORDER)["answer"] == "The lamp was shipped."
    assert shop.ran == ["Ada"]


def test_an_overflow_in_a_reflection_leaves_later_steps_their_cap():
    def script(request):
        if "You proposed" in request.prompt:
            is_whole = request.cap > 1024
            return Refuse(400, "context_length_exceeded") if is_whole else says(SHIP)
        return says("Answer: Sent.") if request.prompt.endswith("> 412") else says(SHIP, 0.3)

    with OpenAIServer(script) as server:
        shop = Shop([], model=lambda _: server.model(), tool_calling="text")
        assert shop.agent.invoke(ORDER)["answer"] == "Sent."
    assert server.requests[-1].cap == 4096
