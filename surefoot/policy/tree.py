"""The search tree: steps linked to their parents, each with a value from 0.1 to 1.

As in BAVT (arXiv 2603.12634), a critic grades the change that a step made, from -4 to +4 tenths.
A step that raised the value is deepened, and one that did not is widened. Backing out after two
dead ends, and choosing greedily where BAVT samples, are ours.
"""

from collections.abc import Sequence
from itertools import takewhile

from surefoot.policy.text import coverage, terms
from surefoot.state.records import Direction, Passage, Step

ROOT_VALUE = 0.1
MAX_GRADE = 4
MAX_DEAD_ENDS = 2


def value_of(steps: Sequence[Step], index: int | None) -> float:
    while index is not None:
        if (value := steps[index]["value"]) is not None:
            return value
        index = steps[index]["parent"]
    return ROOT_VALUE


def graded_value(parent_value: float, grade: float) -> float:
    change = max(-MAX_GRADE, min(MAX_GRADE, grade)) / 10
    return round(max(ROOT_VALUE, min(1.0, parent_value + change)), 3)


def evidence_grade(queries: Sequence[str], found: Sequence[Passage]) -> float:
    """A critic that costs nothing: how much of a query its best new passage covers."""
    matches = (
        coverage(terms(q), terms(p["title"]) | terms(p["text"])) for q in queries for p in found
    )
    return 10 * max(matches, default=0) - 2


def is_dead_end(steps: Sequence[Step], step: Step) -> bool:
    if step["action"] != "search" or step["value"] is None:
        return False
    # At the top of the scale no step can rise, so there only a fall counts.
    return step["value"] <= value_of(steps, step["parent"]) and step["value"] < 1


def gain(steps: Sequence[Step]) -> float:
    """The latest search's change in value, from -1 to 1."""
    last = next((step for step in reversed(steps) if step["action"] == "search"), None)
    if last is None or last["value"] is None:
        return 0.0
    return round((last["value"] - value_of(steps, last["parent"])) * 10 / MAX_GRADE, 4)


def dead_ends_in_a_row(steps: Sequence[Step]) -> int:
    searches = (step for step in reversed(steps) if step["action"] == "search")
    return len(list(takewhile(lambda step: is_dead_end(steps, step), searches)))


def frontier(steps: Sequence[Step]) -> tuple[int | None, Direction]:
    """The step to build on next (None for the root), and how it was reached."""
    if not steps or not is_dead_end(steps, steps[-1]):
        return (len(steps) - 1 if steps else None), "deepen"
    dead_ends_under = [step["parent"] for step in steps if is_dead_end(steps, step)]
    if dead_ends_under.count(steps[-1]["parent"]) < MAX_DEAD_ENDS:
        return steps[-1]["parent"], "widen"
    promising = [
        index
        for index, step in enumerate(steps)
        if step["action"] == "search"
        and not is_dead_end(steps, step)
        and dead_ends_under.count(index) < MAX_DEAD_ENDS
    ]
    return max(promising, key=lambda index: value_of(steps, index), default=None), "backtrack"
