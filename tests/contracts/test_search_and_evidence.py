import pytest

from surefoot import CredentialsError
from tests.world import FACTS, ONE_HOP, TWO_HOPS, agent_for, follows_chain, says


@pytest.mark.parametrize("padding", ["Some background. " * 118, "背景" * 1000])
def test_19_a_long_question_gives_a_short_query_and_says_so(tavily, web, padding):
    result = agent_for(follows_chain(1), web).invoke(
        {"question": f"{padding}. {ONE_HOP['question']}"}
    )
    assert 1 <= len(tavily.queries[0]) <= 400
    assert ONE_HOP["question"] in tavily.queries[0]
    assert "shortened" in result["steps"][0]["observation"]


@pytest.mark.parametrize("status", [401, 432, 433])
def test_20_after_a_final_refusal_no_request_is_made(tavily, web, status, call):
    tavily.script += [200, status]
    result = call(agent_for(follows_chain(4), web), TWO_HOPS)
    assert len(tavily.requests) == 2
    assert result["stop_reason"] == "search_error"
    assert any("Tavily" in concern for concern in result["concerns"])
    assert [passage["title"] for passage in result["evidence"]] == ["Salt Road"]


def test_20_a_key_that_has_never_worked_raises(tavily, web, call):
    tavily.script.append(401)
    with pytest.raises(CredentialsError, match="TAVILY_API_KEY"):
        call(agent_for(follows_chain(2), web), TWO_HOPS)
    assert len(tavily.requests) == 1


@pytest.mark.parametrize("fault", [429, 500, "drop", "junk"])
def test_20_a_passing_failure_is_retried_and_each_attempt_booked(tavily, web, fault, call):
    tavily.script += [fault, fault]
    result = call(agent_for(follows_chain(1), web), ONE_HOP)
    attempts = [(c["attempt"], c["outcome"]) for c in result["ledger"] if c["kind"] == "tool"]
    assert attempts == [(1, "transient"), (2, "transient"), (3, "ok")]
    assert result["spent"]["tool_calls"] == len(tavily.requests) == 3
    assert result["stop_reason"] == "answered"


def test_20_retries_are_bounded(tavily, web):
    tavily.script += [503] * 20
    result = agent_for(follows_chain(1), web, tool_calls=None).invoke(ONE_HOP)
    assert (len(tavily.requests), result["stop_reason"]) == (3, "search_error")


def test_20_one_rate_limit_on_parallel_queries_is_not_an_outage(tavily, web, call):
    tavily.script += [200, 429, 429, 429]
    script = [says("Search: Ilse Brandt\nSearch: Korvik\nSearch: Amsel"), says("Answer: Korvik")]
    result = call(agent_for(script, web), TWO_HOPS)
    assert (len(result["evidence"]), result["stop_reason"]) == (4, "answered")


def test_21_every_citation_quotes_a_passage_of_this_run(web):
    result = agent_for(follows_chain(2), web).invoke(TWO_HOPS)
    assert result["citations"]
    for citation in result["citations"]:
        assert citation["quote"] in FACTS[citation["title"]]
        assert citation["source"] in [passage["source"] for passage in result["evidence"]]


def test_21_without_evidence_nothing_is_cited(tavily, web):
    tavily.results = []
    reply = says("Answer: Korvik", 1.0, "See https://example.org/made-up")
    result = agent_for([reply], web).invoke(TWO_HOPS)
    assert (result["answer"], result["citations"]) == ("Korvik", [])
    assert result["signals"]["support"] == 0
    assert any("unsupported" in concern for concern in result["concerns"])
    assert result["confidence"] < 0.5
