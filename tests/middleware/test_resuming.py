import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.types import Command, interrupt

from surefoot import UsageError
from tests.middleware.harness import (
    ANSWER,
    Crash,
    Rig,
    budget,
    calls,
    greedy,
    restart,
    tool_results,
)

APPROVE, REJECT = {"type": "approve"}, {"type": "reject"}
EDIT = {"type": "edit", "edited_action": {"name": "look", "args": {"query": "edited"}}}


@pytest.fixture(params=[restart, lambda: None], ids=["new process", "same process"])
def between(request):
    return request.param


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("style", ["batched", "per_call"])
def test_approvals_keep_the_spend_and_rejections_are_free(order, style, between, mode):
    approval = HumanInTheLoopMiddleware({"look": True}, interrupt_mode=style)
    rig = Rig(greedy(), *[approval, budget(2)][::order], mode=mode)
    result = rig.run()
    for decision in (APPROVE, REJECT, EDIT):
        assert result["__interrupt__"]
        between()
        answer = {"decisions": [decision]} if style == "batched" else decision
        result = rig.run(Command(resume=answer))
    assert len(rig.ran) == 2
    assert rig.ran[-1] == "edited"
    assert result["messages"][-1].text == ANSWER
    assert (result["spent"]["tool_calls"], result["spent"]["output_tokens"]) == (2, 3 * 8 + 4)


def test_a_rejection_frees_its_place_for_a_later_call(between):
    rig = Rig([calls(*"abc"), ANSWER], budget(1), HumanInTheLoopMiddleware({"look": True}))
    rig.run()
    between()
    result = rig.run(Command(resume={"decisions": [REJECT, APPROVE, APPROVE]}))
    assert (rig.ran, result["spent"]["tool_calls"]) == (["b"], 1)


def test_a_tool_that_pauses_is_one_call(between, mode):
    done = []

    def body(query):
        if query != "a":
            interrupt(query)
        done.append(query)
        return query

    rig = Rig([calls(*"abcd"), ANSWER], budget(3), body=body, mode=mode)
    result = rig.run()
    for _ in "bc":
        between()
        waiting = [
            i for t in rig.agent.get_state(rig.config).tasks if not t.result for i in t.interrupts
        ]
        result = rig.run(Command(resume={waiting[0].id: "yes"}))
    assert sorted(done) == ["a", "b", "c"]
    assert (result["spent"]["tool_calls"], result["messages"][-1].text) == (3, ANSWER)


def test_a_crash_in_a_tool_is_charged(between):
    def body(query):
        if len(rig.ran) == 2:
            raise Crash
        return query

    rig = Rig(greedy(), budget(2), body=body)
    with pytest.raises(Crash):
        rig.run()
    between()
    result = rig.run(None)
    assert len(rig.ran) == result["spent"]["tool_calls"] == 2
    assert "unknown" in tool_results(result)[-1].text
    assert result["messages"][-1].text == ANSWER


@pytest.mark.parametrize("tokens", [1000, 24_000])
def test_a_crash_in_the_model_is_charged_and_the_run_still_answers(tokens, between):
    def script(request):
        if len(rig.model.requests) == 2:
            raise Crash
        return greedy()(request)

    rig = Rig(script, budget(3, tokens))
    with pytest.raises(Crash):
        rig.run()
    between()
    result = rig.run(None)
    assert rig.model.requests[1].cap < result["spent"]["output_tokens"] <= tokens
    assert result["messages"][-1].text == ANSWER
    assert all(m.text or m.tool_calls for m in result["messages"])


def test_crashing_again_and_again_never_overspends(between):
    def script(request):
        raise Crash

    rig = Rig(script, budget(3, 5000))
    with pytest.raises(Crash):
        rig.run()
    for _ in range(10):
        between()
        try:
            result = rig.run(None)
            break
        except Crash:
            continue
    assert sum(r.cap for r in rig.model.requests) <= result["spent"]["output_tokens"] <= 5000


def test_a_newer_checkpoint_is_refused():
    rig = Rig(greedy(), budget(), interrupt_before=["model"])
    rig.run()
    rig.agent.update_state(rig.config, {"budget_round": {"version": 99}})
    with pytest.raises(UsageError, match="newer"):
        rig.run(None)
