import pytest

from surefoot.policy.consistency import equivalent, vote

LONG = "The tide rises because the Moon pulls on the oceans as the Earth turns beneath it"


def move(content, confidence=None, action="answer"):
    return {"action": action, "content": [content], "stated_confidence": confidence}


@pytest.mark.parametrize(
    ("action", "one", "other", "same"),
    [
        ("answer", "The Beatles.", "beatles", True),
        ("answer", "1,200", "1200", True),
        ("answer", "North Korea", "North Korea Army", False),
        ("answer", "3.5", "35", False),
        ("answer", "-4", "4", False),
        ("answer", "C++", "C#", False),
        ("answer", "A", "The", False),
        ("answer", LONG, LONG + " daily", True),
        ("answer", LONG, LONG.replace("because", "not because"), False),
        ("search", "Mara Voss birthplace", "birthplace of writer Mara Voss", True),
        ("search", "Mara Voss birthplace", "Mara Voss novels", False),
        ("search", "French steel output tonnes 2020", "French steel output tonnes 2021", False),
    ],
)
def test_equivalence(action, one, other, same):
    one, other = move(one, action=action), move(other, action=action)
    assert equivalent(one, other) == equivalent(other, one) == same


def test_different_actions_are_never_equivalent():
    assert not equivalent(move("Tartu"), move("Tartu", action="search"))


@pytest.mark.parametrize(
    ("samples", "asked", "winner", "score", "agreement"),
    [
        ([("Riga", 0.9), ("Tartu", 0.5), ("tartu", 0.7)], 3, "tartu", 0.4, 2 / 3),
        ([("Riga", 0.9), ("Tartu", 0.3), ("tartu", 0.3)], 3, "Riga", 0.3, 1 / 3),
        ([("Riga", 0.6), ("Tartu", 0.4), ("tartu", 0.2)], 3, "Tartu", 0.2, 2 / 3),
        ([("Riga", 0.8), ("Tartu", 0.8)], 2, "Riga", 0.4, 1 / 2),
        ([("Riga", 0.9)], 3, "Riga", 0.3, 1 / 3),
        ([("Riga", None), ("Tartu", None), ("Tartu", None)], 3, "Tartu", 0, 2 / 3),
    ],
    ids=["majority", "confidence", "tie by size", "tie by order", "unreadable", "unstated"],
)
def test_worked_votes(samples, asked, winner, score, agreement):
    result = vote([move(*sample) for sample in samples], asked)
    assert result.winner["content"] == [winner]
    assert (result.score, result.agreement) == pytest.approx((score, agreement))
