import asyncio

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage

from surefoot import CappedModel, CredentialsError, UsageError
from surefoot.concurrency import gather, run_blocking
from surefoot.meter import Meter, charges, new_hold
from surefoot.model.reply import Reply
from surefoot.testing import ScriptedModel

ASKED = [HumanMessage("Go.")]
LONG = "word " * 500


def meter_for(model, **held):
    return Meter(CappedModel(model), None, hold=new_hold(**held), node="test")


def test_caps_shrink_to_what_is_left_of_the_hold():
    model = ScriptedModel(LONG)
    meter = meter_for(model, output_tokens=110)
    replies = [run_blocking(meter.generate(ASKED, 40)) for _ in range(4)]
    assert [request.cap for request in model.requests] == [40, 40, 30]
    assert replies[-1] is None


def test_retries_leave_what_is_to_be_kept():
    model = ScriptedModel([TimeoutError()])
    meter = meter_for(model, output_tokens=100)
    assert run_blocking(meter.generate(ASKED, 40, keep=40)) is None
    assert [request.cap for request in model.requests] == [40, 20]


def test_a_split_hands_out_the_hold_once():
    meter = meter_for(ScriptedModel(LONG), tool_calls=4, output_tokens=100)
    shares = [(share.tool_calls_left, share.output_tokens_left) for share in meter.split(3)]
    assert shares == [(2, 33), (1, 33), (1, 33)]
    assert run_blocking(meter.generate(ASKED, 40)) is None


def test_a_hold_can_be_spent_only_once():
    model, hold = ScriptedModel("ok"), new_hold(output_tokens=100)
    first, second = (Meter(CappedModel(model), None, hold=hold, node="test") for _ in range(2))
    assert run_blocking(first.generate(ASKED, 40)).text == "ok"
    first.release()
    assert run_blocking(second.generate(ASKED, 40)) is None
    assert [(c["outcome"], c["output_tokens"]) for c in second.ledger] == [("lost", 100)]


def test_a_lost_call_is_no_proof_that_a_key_works():
    async def refused():
        raise CredentialsError("No.")

    ledger = [charges.charge("search", "tool", "lost")]
    model = CappedModel(ScriptedModel("ok"))
    meter = Meter(model, None, hold=new_hold(tool_calls=1), ledger=ledger, node="test")
    with pytest.raises(CredentialsError):
        run_blocking(meter.pay_for_tool(refused))


def test_an_integrations_own_error_is_judged_by_its_status():
    class ResponseError(Exception):
        status_code = 404

    with pytest.raises(UsageError, match="No model"):
        run_blocking(
            meter_for(ScriptedModel([ResponseError()]), output_tokens=50).generate(ASKED, 50)
        )


def test_a_failing_branch_leaves_no_sibling_running():
    finished = []

    async def fail():
        raise KeyError

    async def slow():
        await asyncio.sleep(0.01)
        finished.append(True)

    with pytest.raises(KeyError):
        asyncio.run(gather([fail(), slow()]))
    assert finished


def test_a_model_without_a_cap_field_needs_an_adapter():
    model = FakeListChatModel(responses=["ok"])
    with pytest.raises(UsageError, match="CappedModel"):
        CappedModel(model)
    adapted = CappedModel(model, cap=lambda model, tokens: model.bind(limit=tokens))
    assert adapted.with_cap(20).kwargs == {"limit": 20}


def test_bound_options_that_replace_every_field_carry_the_cap():
    class LikeOllama(FakeListChatModel):
        num_predict: int | None = None

    model = LikeOllama(responses=[]).bind(options={"num_ctx": 9, "num_predict": 500})
    assert CappedModel(model).with_cap(20).kwargs == {"options": {"num_ctx": 9, "num_predict": 20}}


@pytest.mark.parametrize(("cap", "budget"), [(20_000, 9000), (2000, 1500), (1000, None)])
def test_a_fixed_thinking_budget_stays_below_the_cap(cap, budget):
    model = ScriptedModel("ok").bind(thinking={"type": "enabled", "budget_tokens": 9000})
    assert CappedModel(model).with_cap(cap).kwargs["thinking"].get("budget_tokens") == budget


def charged(text, counted, *, cut=False, **fields):
    usage = {"input_tokens": 5, "output_tokens": counted, "total_tokens": 5 + counted}
    finish = {"finish_reason": "length" if cut else "stop"}
    message = AIMessage(text, usage_metadata=usage, response_metadata=finish, **fields)
    return charges.for_reply("test", Reply.of(message), 100)


def test_reasoning_that_is_not_reported_is_inferred():
    assert charged("Tartu", 90)["unseen_tokens"] == 81
    assert charged("Tartu", 4)["unseen_tokens"] == 0


def test_only_a_cut_reply_that_shows_nothing_is_starved():
    half_a_call = [{"name": "f", "args": '{"a', "id": "1", "error": None}]
    assert charged("<think>Well", 100, cut=True)["outcome"] == "starved"
    assert charged("Tar", 100, cut=True)["outcome"] == "cut"
    assert charged("", 100, cut=True, invalid_tool_calls=half_a_call)["outcome"] == "cut"


@pytest.mark.parametrize(
    "text", ["sk-abc123", "tvly-abc123", "Bearer abc123", "/x?api_key=abc123&q=1", "own-abc123"]
)
def test_keys_are_kept_out_of_the_ledger(text):
    assert "abc123" not in charges.describe(ValueError(f"Refused {text}"), ["own-abc123"])
