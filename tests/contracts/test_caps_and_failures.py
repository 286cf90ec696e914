"""The ways a cap gets lost or a request repeated unseen, and what a failing model leads to."""

import traceback

import pytest
from langchain.agents import create_agent
from langchain_openai import AzureChatOpenAI

from surefoot import Budget, CredentialsError, UsageError, build_agent, build_researcher
from surefoot.middleware import BudgetMiddleware
from tests.servers.openai import CAP_KEYS, OpenAIServer, Refuse, Say
from tests.world import ONE_HOP, TWO_HOPS, agent_for, says

TRAPS = {
    "constructor": lambda model: model(max_tokens=500),
    "responses": lambda model: model(max_tokens=500, use_responses_api=True),
    "extra_body": lambda model: model(extra_body={"max_completion_tokens": 500, "top_k": 1}),
    "model_kwargs": lambda model: model(model_kwargs={"max_output_tokens": 500}),
    "bind": lambda model: model().bind(max_tokens=500),
    "bound extra_body": lambda model: model().bind(extra_body={"max_tokens": 500, "top_k": 1}),
    "with_retry": lambda model: model().bind(max_completion_tokens=500).with_retry(),
    "with_config": lambda model: model(max_tokens=500).with_config(tags=["mine"]),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_a_larger_cap_set_elsewhere_loses_to_ours(openai, trap):
    agent_for(TRAPS[trap](openai.model), tool_calls=0, output_tokens=40).invoke(ONE_HOP)
    body = openai.requests[0].body
    assert {body[key] for key in CAP_KEYS if key in body} == {40}
    assert body["max_tokens"] == 40
    assert ("top_k" in body) == ("extra_body" in trap)


@pytest.mark.parametrize("trap", TRAPS)
def test_a_smaller_cap_set_elsewhere_is_kept(openai, trap):
    agent_for(TRAPS[trap](openai.model)).invoke(TWO_HOPS)
    assert {request.cap for request in openai.requests} == {500}


def test_no_cap_exceeds_what_the_models_profile_allows(openai):
    agent_for(openai.model(profile={"max_output_tokens": 1000}), tool_calls=0).invoke(ONE_HOP)
    assert openai.requests[0].cap == 1000


def test_azure_is_capped(openai):
    model = AzureChatOpenAI(
        azure_endpoint=openai.url,
        azure_ad_token=openai.api_key,
        api_version="1",
        model="loopback",
        max_tokens=500,
    )
    agent_for(model, tool_calls=0, output_tokens=40).invoke(ONE_HOP)
    assert {openai.requests[0].body.get(key, 40) for key in CAP_KEYS} == {40}
    assert openai.requests[0].cap == 40


def test_the_users_model_is_left_as_it_was(openai):
    model = openai.model(extra_body={"max_tokens": 500})
    agent_for(model).invoke(TWO_HOPS)
    assert (model.max_tokens, model.extra_body) == (None, {"max_tokens": 500})
    assert model.root_client.max_retries == 2


def test_a_wrapper_that_hides_calls_is_refused(openai):
    with pytest.raises(UsageError, match="with_fallbacks"):
        agent_for(openai.model().with_fallbacks([openai.model()]))


def test_the_old_cap_key_is_dropped_for_a_server_that_refuses_it(openai):
    refusal = Refuse(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
    openai.reset(lambda r: refusal if "max_tokens" in r.body else says("Answer: Ilse Brandt"))
    result = agent_for(openai.model()).invoke(ONE_HOP)
    assert (result["answer"], result["stop_reason"]) == ("Ilse Brandt", "answered")
    assert [("max_tokens" in request.body) for request in openai.requests].count(True) == 1


def test_the_old_cap_key_is_kept_when_only_its_value_is_refused(openai):
    openai.reset(Refuse(400, "'max_tokens' or 'max_completion_tokens' is too large: 4096."))
    result = agent_for(openai.model()).invoke(ONE_HOP)
    assert (len(openai.requests), result["stop_reason"]) == (1, "model_error")
    assert any("too large" in concern for concern in result["concerns"])


@pytest.mark.parametrize(
    "fault", [429, 500, Say("x", "drop"), Say("x", "junk"), Say("x", "empty"), Say("x", "hang")]
)
def test_every_attempt_is_one_request_and_one_charge(openai, fault, call):
    openai.reset(fault)
    timeout = 0.1 if fault == Say("x", "hang") else 30
    result = call(agent_for(openai.model(max_retries=5, timeout=timeout)), ONE_HOP)
    charges = [charge for charge in result["ledger"] if charge["kind"] == "model"]
    assert len(openai.requests) <= len(charges) == 3
    assert all(c["output_tokens"] == (0 if fault == 429 else c["cap"]) for c in charges)
    assert (result["answer"], result["stop_reason"]) == (None, "model_error")
    assert result["evidence"]


def test_a_passing_failure_is_retried(openai, call):
    openai.reset([429, 500, says("Answer: Ilse Brandt")])
    result = call(agent_for(openai.model()), ONE_HOP)
    assert (result["answer"], result["stop_reason"]) == ("Ilse Brandt", "answered")


def test_a_server_that_is_not_there_costs_no_tokens(call):
    with OpenAIServer() as gone:
        model = gone.model()
    result = call(agent_for(model), ONE_HOP)
    assert (result["spent"]["output_tokens"], result["stop_reason"]) == (0, "model_error")


def test_a_wrong_key_raises_without_showing_itself(openai, call):
    key = "plain-" + "secret-123"
    with pytest.raises(CredentialsError) as raised:
        call(agent_for(openai.model(api_key=key)), ONE_HOP)
    assert key not in "".join(traceback.format_exception(raised.value))
    assert len(openai.requests) == 1


def test_an_unknown_model_raises(openai):
    openai.reset(404)
    with pytest.raises(UsageError, match="loopback"):
        agent_for(openai.model()).invoke(ONE_HOP)


def test_a_key_revoked_in_mid_run_is_a_stop_reason_and_stays_out_of_state(openai, tavily, web):
    echo = Refuse(401, f"Revoked: {openai.api_key}")
    openai.reset([says("Search: Ilse Brandt"), echo])
    states = list(agent_for(openai.model(), web).stream(TWO_HOPS, stream_mode="values"))
    assert (states[-1]["stop_reason"], len(states[-1]["evidence"])) == ("model_error", 2)
    assert len(openai.requests) == 2
    assert openai.api_key not in repr(states)
    assert tavily.api_key not in repr(states)


OVERFLOWS = [
    "context_length_exceeded",
    "This model's maximum context length is 4096 tokens.",
    "The request exceeds the available context size.",
]


@pytest.mark.parametrize("message", OVERFLOWS)
@pytest.mark.parametrize("context", [4096, 1500])
def test_a_step_that_overflows_the_context_is_retried_smaller(openai, message, context):
    def script(request):
        is_too_big = openai.count(request) + request.cap > context
        return Refuse(400, message) if is_too_big else says("Answer: Ilsa Varrow")

    openai.reset(script)
    asked = {"question": "Who is the captain of the Grey Petrel?"}
    filler = " ".join(f"Crate {n} is in bay {n}." for n in range(800))
    page = f"{filler} The captain of the Grey Petrel is Ilsa Varrow."
    result = build_agent(openai.model(), lambda query: [page]).invoke(asked)
    assert (result["answer"], result["stop_reason"]) == ("Ilsa Varrow", "answered")
    assert "captain of the Grey Petrel is Ilsa Varrow" in openai.requests[-1].prompt
    assert result["spent"]["output_tokens"] == openai.output_tokens


def test_a_context_that_nothing_fits_in_is_a_model_error(openai):
    openai.reset(Refuse(400, OVERFLOWS[0]))
    result = agent_for(openai.model()).invoke(ONE_HOP)
    assert (result["answer"], result["stop_reason"]) == (None, "model_error")
    assert len(openai.requests) == 3


def refusing_large_caps(reply):
    return lambda request: Refuse(400, OVERFLOWS[1]) if request.cap > 3000 else reply


def test_the_middleware_and_the_researcher_retry_an_overflow_too(openai):
    openai.reset(refusing_large_caps("Noon."))
    agent = create_agent(openai.model(), [], middleware=[BudgetMiddleware(Budget())])
    assert agent.invoke({"messages": [("user", "When?")]})["messages"][-1].text == "Noon."
    openai.reset(refusing_large_caps(says("Answer: Ada wrote Salt Road.")))
    researcher = build_researcher(openai.model(), lambda query: ["Ada wrote Salt Road."])
    result = researcher.invoke({"question": "Who wrote Salt Road?"})
    assert result["stop_reason"] == "answered"
    assert result["sections"][0]["draft"]


def test_a_cap_lowered_for_an_overflow_is_lifted_if_reasoning_outgrows_it(openai):
    def script(request):
        is_too_long = len(request.prompt) > 12_000
        return Refuse(400, OVERFLOWS[0]) if is_too_long else Say(says("Answer: 7"), thinking=1200)

    openai.reset(script)
    page = " ".join(f"Crate {n} is in bay {n}." for n in range(800))
    agent = build_agent(openai.model(), lambda query: [page], reflection=False)
    assert agent.invoke({"question": "In which bay is crate 7?"})["answer"] == "7"
