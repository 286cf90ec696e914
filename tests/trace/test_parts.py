from surefoot.trace.burn_down import Column, burn_down
from surefoot.trace.evidence import marked
from surefoot.trace.votes import winners


def test_a_limit_burns_down():
    assert burn_down([20, 30], 50, 100) == [
        Column("1", cost=20, reading=80, base=0.8, top=0.2),
        Column("2", cost=30, reading=50, base=0.5, top=0.3),
    ]


def test_no_limit_counts_up():
    assert burn_down([10, 30], 40, None) == [
        Column("1", cost=10, reading=10, base=0, top=0.25),
        Column("2", cost=30, reading=40, base=0.25, top=0.75),
    ]


def test_spend_outside_any_step_is_shown_and_so_is_an_overrun():
    assert burn_down([50], 200, 100)[-1] == Column("end", cost=150, reading=-100, base=0, top=0.75)


def test_overlapping_quotes_merge_and_other_sources_mark_nothing():
    origin = {"source": "a.md", "title": "A"}
    citations = [
        origin | {"quote": "two three"},
        origin | {"quote": "three four"},
        origin | {"quote": "elsewhere in the file"},
        origin | {"quote": "five", "source": "b.md"},
    ]
    spans = marked(origin | {"text": "one two three four five"}, citations)
    assert spans == [("one ", False), ("two three four", True), (" five", False)]


def test_each_round_is_won_by_the_sample_that_went_forward():
    one, two, three = ({"content": [text]} for text in ("one", "two", "three"))
    rounds = [
        {"proposal": one, "samples": [one, two]},
        {"proposal": two, "samples": []},
        {"proposal": two, "samples": [three, two]},
    ]
    assert winners(three | {"reflections": rounds}) == [1, None, 0]
