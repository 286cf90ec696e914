import pytest

from surefoot.policy import tree


def searches(*nodes):
    return [{"action": "search", "parent": parent, "value": value} for parent, value in nodes]


@pytest.mark.parametrize(
    ("parent", "grade", "value"),
    [(0.1, 3, 0.4), (0.1, 9, 0.5), (0.9, 4, 1.0), (0.9, -9, 0.5), (0.2, -4, 0.1)],
)
def test_a_grade_moves_the_value_within_its_bounds(parent, grade, value):
    assert tree.graded_value(parent, grade) == value


@pytest.mark.parametrize(
    ("nodes", "frontier"),
    [
        ([], (None, "deepen")),
        ([(None, 0.5)], (0, "deepen")),
        ([(None, 0.1)], (None, "widen")),
        ([(None, 0.5), (0, 0.5)], (0, "widen")),
        ([(None, 0.5), (0, 0.3), (0, 0.3)], (None, "backtrack")),
        ([(None, 0.3), (0, 0.6), (1, 0.9), (2, 0.7), (2, 0.7)], (1, "backtrack")),
        ([(None, 1.0), (0, 1.0)], (1, "deepen")),
    ],
)
def test_the_frontier(nodes, frontier):
    assert tree.frontier(searches(*nodes)) == frontier


def test_gain_is_the_latest_change_as_a_share_of_the_largest():
    assert tree.gain([]) == 0
    assert tree.gain(searches((None, 0.4))) == 0.75
    assert tree.gain(searches((None, 0.5), (0, 0.3))) == -0.5


def test_a_step_without_a_value_inherits_its_parents():
    assert tree.value_of(searches((None, 0.4), (0, None)), 1) == 0.4


def test_dead_ends_are_counted_back_to_the_last_success():
    assert tree.dead_ends_in_a_row(searches((None, 0.1), (None, 0.5), (1, 0.3), (1, 0.5))) == 2


def test_the_free_critic_grades_by_how_much_of_the_query_was_found():
    found = [{"source": "", "title": "Orla", "text": "A river."}]
    queries = ["Orla river", "Orla bridge", "Lenn"]
    assert [tree.evidence_grade([query], found) for query in queries] == [8, 3, -2]
