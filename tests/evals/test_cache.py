import pytest
from langchain_core.messages import AIMessage

from surefoot import CappedModel, Prompt, UsageError
from surefoot.evals import evaluate, summarize
from surefoot.evals.cache import RecordedModel, ReplyStore, one_question
from surefoot.testing import ScriptedModel
from tests.servers.openai import OpenAIServer


@pytest.fixture
def server():
    with OpenAIServer(lambda request: f"reply number {len(server.requests)}") as server:
        yield server


@pytest.fixture
def recorded(tmp_path):
    return lambda model, **options: RecordedModel(
        CappedModel(model, **options), ReplyStore(tmp_path / "cache.db")
    )


def ask(model, cap=20, today="2030-01-01", times=1, **options):
    messages = Prompt("Answer.").messages("Where?", today=today)
    with one_question():
        return [model.with_cap(cap, **options).invoke(messages).text for _ in range(times)]


def test_the_key_ignores_address_key_and_date_but_not_the_model(server, recorded, tmp_path):
    first = ask(recorded(server.model(temperature=0)))
    with OpenAIServer("fresh") as other:
        other.api_key = "sk-another-secret"
        assert ask(recorded(other.model(temperature=0)), today="2031-02-02") == first
        assert ask(recorded(other.model(temperature=0, model="larger"))) == ["fresh"]
        assert ask(recorded(other.model(temperature=0, seed=1))) == ["fresh"]
    assert b"sk-" not in (tmp_path / "cache.db").read_bytes()


def test_a_complete_greedy_reply_serves_every_cap_it_fits_in(server, recorded):
    model = recorded(server.model(temperature=0))
    assert ask(model, 20) == ask(model, 500) == ask(model, 3) == ["reply number 1"]
    assert ask(model, 2) == ["reply number"]
    assert len(server.requests) == 2


def test_a_cut_reply_serves_only_its_own_cap(server, recorded):
    model = recorded(server.model(temperature=0))
    assert ask(model, 2) == ask(model, 2) == ["reply number"]
    assert ask(model, 20) == ["reply number 2"]


def test_identical_sampled_requests_stay_different_samples(server, recorded):
    model = recorded(server.model(temperature=0), local=True)
    samples = ask(model, times=3, temperature=0.7)
    assert len(set(samples)) == 3
    assert ask(model, times=4, temperature=0.7) == [*samples, "reply number 4"]
    assert ask(model) == ["reply number 5"]


def test_logprobs_are_replayed(tmp_path):
    store = ReplyStore(tmp_path / "cache.db")
    logprobs = {"content": [{"token": "Tartu", "logprob": -0.5}]}
    store.put("key", 20, None, AIMessage("Tartu", response_metadata={"logprobs": logprobs}))
    assert store.get("key", 20).response_metadata["logprobs"] == logprobs


@pytest.mark.parametrize("method", ["surefoot", "auq", "cot-sc"])
def test_a_replayed_run_costs_nothing_reports_the_same_and_is_not_timed(tmp_path, method):
    def run(name, model):
        questions = [{"question": f"Where is mill {n}?", "answer": "Tartu"} for n in range(3)]
        options = {"out": tmp_path / name, "method": method, "cache": tmp_path / "cache.db"}
        return evaluate(questions, model, lambda query: "It is in Tartu.", **options).rows

    first = run("first", ScriptedModel("Answer: Tartu\nConfidence: 0.3"))
    again = run("again", model := ScriptedModel("Narva"))
    assert model.requests == []
    assert [(r["answer"], r["spent"]) for r in again] == [(r["answer"], r["spent"]) for r in first]
    assert (summarize(first).timed, summarize(again).seconds) == (3, None)


def test_another_file_is_not_taken_for_a_cache(tmp_path):
    (path := tmp_path / "notes.txt").write_text("Not a database.")
    with pytest.raises(UsageError, match="as a cache"):
        ReplyStore(path)
    assert path.read_text() == "Not a database."
