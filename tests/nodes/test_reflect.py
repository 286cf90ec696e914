import itertools
import threading

import pytest

from surefoot import CappedModel, Policies
from surefoot.testing import ScriptedModel
from tests.world import FOUR_HOPS, ONE_HOP, agent_for, follows_chain, kind_of, says, visited

DOUBTED = says("Answer: Salt", 0.5, "Two people share the name.")
AS_STATED = Policies(weigh=lambda signals: signals["stated"] or 0)


def reflecting(*samples, first=DOUBTED):
    replies = itertools.cycle(samples)
    return ScriptedModel(lambda request: next(replies) if kind_of(request) == "reflect" else first)


def reflections_of(model):
    return [request for request in model.requests if kind_of(request) == "reflect"]


def run(model, **options):
    settings = {"preset": "auq", "reflection_depth": 1} | options
    return agent_for(model, **settings).invoke(ONE_HOP)


def test_the_samples_are_drawn_side_by_side_and_aimed_at_the_concern(call):
    together = threading.Barrier(4, timeout=10)

    def script(request):
        if kind_of(request) == "reflect":
            together.wait()
        return DOUBTED

    model = ScriptedModel(script)
    agent = agent_for(model, preset="auq", reflection_samples=4, reflection_depth=1)
    assert len(call(agent, ONE_HOP)["steps"][-1]["reflections"][0]["samples"]) == 4
    assert all("Answer: Salt 0.5 Two people" in r.prompt for r in reflections_of(model))


def test_the_vote_is_written_back_over_the_proposal():
    samples = says("Answer: Ilse Brandt", 0.9), says("ilse brandt", 0.6), says("Answer: Voss", 1)
    result = run(reflecting(*samples))
    step = result["steps"][-1]
    [record] = step["reflections"]
    assert (result["answer"], step["content"]) == ("Ilse Brandt", ["Ilse Brandt"])
    assert (step["confidence"], record["agreement"]) == (0.5, pytest.approx(2 / 3))
    assert (record["proposal"]["content"], record["confidence_before"]) == (["Salt"], 0.5)


def test_later_steps_remember_the_correction_and_not_the_proposal():
    corrected = says("Search: Ilse Brandt", 0.9, "The name is better.")
    model = ScriptedModel([says("Search: wrong turn", 0.2), *[corrected] * 3, says("Answer: Ilse")])
    result = run(model)
    assert result["steps"][1]["searched"] == ["Ilse Brandt"]
    assert "The name is better." in model.requests[-1].prompt
    assert "wrong turn" not in model.requests[-1].prompt


@pytest.mark.parametrize(("stated", "calls"), [(0.84, 6), (0.85, 2)])
def test_a_sample_is_revised_until_it_is_confident(stated, calls):
    model = reflecting(says("Answer: Ilse Brandt", stated, "Newer doubt."))
    run(model, reflection_samples=2, reflection_depth=3)
    assert len(reflections_of(model)) == calls
    assert sum("Newer doubt." in r.prompt for r in reflections_of(model)) == calls - 2


def test_no_revision_is_begun_that_hidden_reasoning_would_use_up():
    model = reflecting(DOUBTED)
    model.thinking_tokens = 1200
    result = run(model, reflection_depth=3, output_tokens=9500)
    assert len(reflections_of(model)) == 3
    assert {charge["outcome"] for charge in result["ledger"]} == {"ok"}


@pytest.mark.parametrize("varied", [False, True])
def test_identical_samples_are_not_agreement(varied):
    samples = [says("Answer: Ilse Brandt", 0.9, f"Sure {n * varied}.") for n in range(3)]
    model = reflecting(*samples, first=says("Answer: Ilse Brandt", 0.5))
    result = run(model, preset="surefoot", policies=AS_STATED)
    assert result["signals"]["agreement"] == (1 if varied else None)
    assert (result["confidence"] > 0.5) == varied


def test_samples_drawn_at_a_temperature_may_agree_to_the_letter():
    model = CappedModel(reflecting(says("Answer: Ilse Brandt", 0.9)), local=True)
    assert run(model)["signals"]["agreement"] == 1


@pytest.mark.parametrize("sample", ["", "Confidence: 1"])
def test_unreadable_samples_leave_the_step_as_it_was(sample):
    result = run(reflecting(sample))
    assert (result["answer"], result["confidence"]) == ("Salt", 0.5)
    assert result["steps"][-1]["reflections"][0]["score"] is None


def unsure_at_the_end(request):
    if "Lake Teal" in request.prompt:
        return says("Answer: Lake Teal", 0.3)
    titles = [title for title in ("Amsel", "Korvik", "Ilse Brandt") if title in request.prompt]
    return says(f"Search: {titles[0]}")


def test_a_doubt_that_outlasts_reflection_expands_the_memory_once():
    model = ScriptedModel(unsure_at_the_end)
    agent = agent_for(model, preset="auq", memory_window=1, reflection_depth=1)
    path = visited(agent, FOUR_HOPS)
    assert path[-5:] == ["reflect", "retrieve_context", "reflect", "answer", "finalize"]
    prompts = [request.prompt for request in reflections_of(model)]
    for marker in ("<full history>", "is a novel"):
        assert [marker in prompt for prompt in prompts] == [False] * 3 + [True] * 3


@pytest.mark.parametrize(("window", "expands"), [(3, True), (4, False), (None, False)])
def test_only_a_windowed_memory_is_expanded(window, expands):
    agent = agent_for(unsure_at_the_end, preset="auq", memory_window=window)
    assert ("retrieve_context" in visited(agent, FOUR_HOPS)) == expands


@pytest.mark.parametrize("memory", [False, True])
def test_earlier_explanations_are_shown_only_with_memory(memory):
    model = ScriptedModel(follows_chain(2))
    agent_for(model, preset="auq", memory=memory).invoke(FOUR_HOPS)
    assert ("Plain enough." in model.requests[-1].prompt) == memory


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Answer: Ilse Brandt\nResolution: only one of them paints.", "Ilse Brandt"),
        ("Ilse Brandt\n\nHow I resolved it: by the dates.\nThey differ.", "Ilse Brandt"),
        ("Ilse Brandt\nYour concern: It may be wrong.", "Ilse Brandt"),
        ("Resolved: Ilse Brandt", "Ilse Brandt"),
        ("Answer: Resolution 242", "Resolution 242"),
        ("Answer: Ilse Brandt\nMara Voss", "Ilse Brandt\nMara Voss"),
    ],
)
def test_the_account_of_a_revision_is_no_part_of_the_answer(reply, answer):
    assert run(reflecting(f"{reply}\nConfidence: 0.9"))["answer"] == answer
