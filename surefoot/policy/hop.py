"""A hop that costs no tokens: search the names that the evidence adds to the question."""

from collections.abc import Sequence

from surefoot.policy.question import Question
from surefoot.policy.relevance import Bridge, Relevance, relevance
from surefoot.policy.sides import compared_pages
from surefoot.policy.text import mentions, names, terms
from surefoot.state.records import Passage

MAX_NAMES = 3
MIN_SCORE = 0.02
RUNNER_UP = 0.1  # of the best name's score


def next_query(question: Question, evidence: Sequence[Passage], tried: Sequence[str]) -> str | None:
    """None where the evidence offers no lead, as in a script without capitals."""
    if not evidence:
        return None
    view = relevance(question, evidence)
    followed = " | ".join(tried[1:])
    unfound = [name for name in _unfound(view) if not mentions(followed, name)]
    fresh = [b for b in view.bridges if b.score >= MIN_SCORE and not mentions(followed, b.name)]
    picked = list(dict.fromkeys([*unfound, *(bridge.name for bridge in _best(view, fresh))]))
    if not picked:
        return None
    return " ".join([*picked[:MAX_NAMES], *_unmet_words(view)])


def _unfound(view: Relevance) -> list[str]:
    """What the question names and the evidence does not."""
    asked = view.question.options or [n for n in names(view.question.text) if " " in n]
    return [name for name in asked if not any(terms(name) <= page.terms for page in view.pages)]


def _best(view: Relevance, bridges: list[Bridge]) -> list[Bridge]:
    compared = compared_pages(view) if view.question.comparative else {}
    if len(compared) == 2:
        return [bridge for page in compared.values() if (bridge := view.best_bridge(page))]
    return [bridge for bridge in bridges if bridge.score >= RUNNER_UP * bridges[0].score]


def _unmet_words(view: Relevance) -> list[str]:
    """The words of the question that its best passage leaves to the next hop."""
    if view.question.comparative:
        return []
    met = view.pages[view.leads[0]].terms
    found = (word.strip('?,."') for word in view.question.text.split())
    return [word for word in found if terms(word) & view.question.terms - met]
