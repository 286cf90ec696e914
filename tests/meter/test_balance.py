"""The figures in docs/budget.md."""

import pytest

from surefoot import Budget, Settings
from surefoot.meter.charges import charge
from surefoot.state.budget import Balance, is_down


def balance(tokens, *ledger, **options):
    return Balance(Settings(budget=Budget(tool_calls=4, output_tokens=tokens)), ledger, **options)


def reply(tokens, unseen=0, outcome="ok"):
    return charge("act", "model", outcome, cap=tokens, output_tokens=tokens, unseen_tokens=unseen)


@pytest.mark.parametrize(
    ("tokens", "ledger", "reserve", "step_cap", "answer_cap"),
    [
        (24_000, [], 2112, 4096, 8192),
        (None, [], 2112, 4096, 8192),
        (300, [], 150, 150, 150),
        (300, [reply(40)], 64, 196, 130),
        (300, [reply(220)], 64, 0, 80),
        (300, [reply(285)], 64, 0, 0),
        (5000, [reply(1220, 1200)], 1864, 1916, 1890),
        (24_000, [reply(4096, 4096, "starved")], 8192, 0, 8192),
        (0, [], 64, 0, 0),
    ],
)
def test_caps_and_the_reserve(tokens, ledger, reserve, step_cap, answer_cap):
    now = balance(tokens, *ledger)
    assert (now.answer_reserve, now.step_cap, now.answer_cap) == (reserve, step_cap, answer_cap)


def test_an_explanation_has_a_larger_reserve():
    assert balance(1000, reply(40), long_answer=True).answer_reserve == 332


def test_pressure_follows_the_scarcer_resource():
    search = charge("search", "tool", "ok")
    assert balance(400, search, reply(40)).pressure == 0.25
    assert balance(400, search, reply(200)).pressure == 0.5
    assert balance(None, reply(200)).pressure == 0


@pytest.mark.parametrize(("attempts", "down"), [([1, 2, 3], True), ([1, 1, 1, 2], False)])
def test_a_service_is_down_after_three_attempts_in_a_row(attempts, down):
    ledger = [charge("search", "tool", "transient", attempt=n, error="429") for n in attempts]
    assert is_down(ledger, "tool") == down
    assert not is_down(ledger, "model")
