import random

import pytest

from surefoot import Prompts
from surefoot.evals import METHODS, evaluate
from surefoot.evals.baselines import bats, bavt, cot_sc, search_o1
from surefoot.evals.baselines.steps import fields
from surefoot.evals.methods import BASELINES
from surefoot.testing import CannedRetriever, ScriptedModel

QUESTION = "Where was the painter of Red Harbour born?"
PASSAGES = {"Red Harbour": "Red Harbour is by Ilse Kern.", "Ilse Kern": "She grew up in Graz."}


def uses(request, prompt):
    return request.messages[0].text.startswith(prompt.instructions)


def competent(request):
    if uses(request, Prompts().answer):
        return "Graz" if "Graz" in request.prompt else "Ilse Kern"
    if uses(request, search_o1.REASON_IN_DOCUMENTS):
        return "Fact: Ilse Kern painted it."
    return "Answer: Graz" if "Graz" in request.prompt else "Search: Ilse Kern"


@pytest.fixture
def run(tmp_path):
    def run(method, script, tool_calls=2, output_tokens=300, **fields):
        model, search = ScriptedModel(script, **fields), CannedRetriever(PASSAGES, k=1)
        budget = {"tool_calls": tool_calls, "output_tokens": output_tokens}
        questions = [{"question": QUESTION, "answer": "Graz"}]
        [row] = evaluate(questions, model, search, out=tmp_path, method=method, budget=budget).rows
        assert row["error"] is None
        return row, model.requests, search.queries

    return run


@pytest.mark.parametrize("method", BASELINES[1:])
def test_follows_a_second_hop_and_closes_with_the_shared_reader(run, method):
    row, requests, queries = run(method, competent)
    assert (queries, row["answer"]) == ([QUESTION, "Ilse Kern"], "Graz")
    closing = [request for request in requests if uses(request, Prompts().answer)][-1]
    assert [closing.prompt.count(text) for text in PASSAGES.values()] == [1, 1]


def test_rag_searches_once_and_reads_once(run):
    _, requests, queries = run("rag", competent)
    assert (queries, len(requests)) == ([QUESTION], 1)


@pytest.mark.parametrize("budget", [(0, 0), (0, 40), (1, 100), (3, 500)])
@pytest.mark.parametrize("method", METHODS)
def test_a_rambling_model_never_goes_over_budget(run, method, budget):
    row, *_ = run(method, "Search: Ilse Kern\n" + "and so on " * 300, *budget)
    assert not row["over_budget"]
    if method in BASELINES:
        assert bool(row["answer"]) == bool(budget[1])


@pytest.mark.parametrize("method", BASELINES)
def test_an_unlimited_budget_still_ends(run, method):
    row, _, queries = run(method, lambda _: f"Search: Kern {random.random()}", None, None)
    assert len(queries) <= 50
    assert row["answer"]


@pytest.mark.parametrize("method", BASELINES)
def test_a_thinking_model_gets_its_closing_turn(run, method):
    row, *_ = run(method, competent, output_tokens=4000, thinking_tokens=600)
    assert row["stop_reason"] == "answered"


def test_cot_sc_takes_the_majority_over_the_reader(run):
    row, *_ = run("cot-sc", lambda r: "Answer: Graz" if uses(r, cot_sc.CHAIN) else "Linz")
    assert row["answer"] == "Graz"


def test_cot_sc_stops_sampling_once_the_vote_is_settled(run):
    _, requests, _ = run("cot-sc", competent)
    assert sum(uses(request, cot_sc.CHAIN) for request in requests) == 2


def test_bats_searches_on_when_its_verifier_rejects_a_draft(run):
    def hasty(request):
        if uses(request, bats.VERIFY):
            return "Verdict: CONTINUE\nSearch: Ilse Kern"
        return "Answer: Ilse Kern" if uses(request, bats.STEP) else competent(request)

    assert run("bats", hasty)[0]["answer"] == "Graz"


def test_bavt_answers_from_a_node_that_the_critic_rates_highly(run):
    row, *_ = run("bavt", lambda r: "4" if uses(r, Prompts().critic) else competent(r), 8, 2000)
    assert row["actions"][row["actions"].index("answer: Graz") - 1] == "grade: 4"


def test_bavt_turns_greedy_as_the_budget_goes():
    nodes, chance = [bavt.Node([], 2), bavt.Node([], 6)], random.Random(0)

    def share(remaining):
        return sum(bavt.select(nodes, remaining, chance).value == 6 for _ in range(1000)) / 1000

    assert [share(1), share(0.5), share(0.01)] == pytest.approx([0.75, 0.9, 1], abs=0.04)


def test_bavt_backs_values_up_from_the_leaves():
    root = bavt.Node([], 1, children=[bavt.Node([], 4, children=[bavt.Node([], 8)])])
    bavt.back_up(root)
    assert (root.value, root.children[0].value) == (3.5, 6)


@pytest.mark.parametrize(
    "reply",
    [
        "Thought: By Kern.\nSearch: Ilse Kern",
        'By Kern. **Search:** "Ilse Kern"\nThat should do.',
        "Thought 1: By Kern.\nAction 1: Search[Ilse Kern]\nObservation 1: Graz",
    ],
)
def test_steps_are_read_leniently(reply):
    assert (
        fields(reply, "thought").items() >= {"thought": "By Kern.", "search": "Ilse Kern"}.items()
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_reads_an_answer_through_its_markdown(run, method):
    row, _, _ = run(method, lambda request: "The answer is **Graz**.", tool_calls=1)
    assert row["answer"] == "Graz"
