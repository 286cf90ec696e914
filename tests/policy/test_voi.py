import pytest

from surefoot import Budget, Settings
from surefoot.meter.charges import charge
from surefoot.policy.voi import decide
from surefoot.state.budget import Balance

ACTIONS = ("search", "decompose", "answer")
NAMES = ("value", "gain", "compositional", "open", "support", "loop")
SIMPLE_START = (0.1, 0, 0.1, 0.1, 0, 0)
MULTI_HOP_START = (0.1, 0, 0.9, 0.9, 0, 0)
FIRST_HOP_FOUND = (0.5, 0.75, 0.9, 0.5, 0.2, 0)
STALLED = (0.1, -0.5, 0.9, 0.9, 0, 0.6)
SUPPORTED = (0.8, 1, 0.9, 0, 0.9, 0)


def decided(state, history=(), *, feasible=ACTIONS, free=(), **settings):
    """With 2 calls and 300 tokens, of which 1 and 70 are gone once there is a history."""
    ledger = [charge("search", "tool", "ok"), charge("act", "model", "ok", output_tokens=70)]
    budget = Budget(tool_calls=2, output_tokens=300)
    balance = Balance(Settings(budget=budget, **settings), ledger if history else [])
    features = dict(zip(NAMES, state, strict=True), pressure=balance.pressure)
    return decide(features, balance, feasible=feasible, free=free, history=list(history))


@pytest.mark.parametrize(
    ("state", "history", "scores", "best"),
    [
        (SIMPLE_START, [], (0.513, 0.051, 0), "search"),
        (MULTI_HOP_START, [], (0.513, 0.553, 0), "decompose"),
        (FIRST_HOP_FOUND, ["search"], (0.272, 0.218, 0), "search"),
        (STALLED, ["search"], (0.229, 0.601, 0), "decompose"),
        (SUPPORTED, ["search"], (0.068, 0.040, 0.751), "answer"),
    ],
)
def test_worked_scores(state, history, scores, best):
    decision = decided(state, history)
    assert [decision["scores"][a]["score"] for a in ACTIONS] == pytest.approx(scores, abs=6e-4)
    assert decision["recommended"] == best


# Searching when stalled: progress 0.5625, structure -0.15, penalty 0.1108, cost scale 1.3167.
@pytest.mark.parametrize(
    ("term", "score"),
    [("progress", 0), ("structure", 0.343), ("penalty", 0.3133), ("cost_scale", 0.3017)],
)
def test_each_term_can_be_switched_off(term, score):
    search = decided(STALLED, ["search"], **{term: False})["scores"]["search"]
    assert search["score"] == pytest.approx(score, abs=1e-4)


def test_a_free_move_costs_no_tokens():
    assert decided(SIMPLE_START, free=["search"])["scores"]["search"]["cost_scale"] == 1.25


@pytest.mark.parametrize(
    ("guard", "action", "state", "history"),
    [
        ("weak_evidence", "answer", (1, 0, 0.1, 0, 0.49, 0), ["search"]),
        ("search_first", "answer", (1, 0, 0.4, 0, 1, 0), []),
        ("simple_question", "decompose", (0.1, -1, 0.39, 1, 0, 1), ["search"]),
        ("repeated_plan", "decompose", STALLED, ["decompose", "search"]),
        ("repeated_plan", "decompose", (0.1, 0.1, 0.9, 1, 0, 1), ["search", "decompose"]),
    ],
)
def test_each_guard_blocks_the_best_action_until_switched_off(guard, action, state, history):
    guarded = decided(state, history)
    assert guarded["scores"][action]["guards"] == [guard]
    assert guarded["recommended"] != action
    others = [other for other in Settings().guards if other != guard]
    assert decided(state, history, guards=others)["recommended"] == action


def test_no_guard_applies_on_the_other_side_of_its_threshold():
    scores = decided((0.5, 0.1, 0.4, 0, 0.5, 0), ["decompose", "search"])["scores"]
    assert [scores[action]["guards"] for action in ACTIONS] == [[], [], []]


@pytest.mark.parametrize("feasible", [["answer"], []])
def test_with_no_search_to_be_had_it_answers(feasible):
    decision = decided(MULTI_HOP_START, feasible=feasible)
    assert (decision["recommended"], decision["scores"]["answer"]["guards"]) == ("answer", [])


def test_when_every_score_is_zero_utility_decides():
    decision = decided(
        STALLED, ["search"], feasible=["search", "answer"], progress=False, guards=()
    )
    assert decision["recommended"] == "answer"  # -0.18 against -0.26
