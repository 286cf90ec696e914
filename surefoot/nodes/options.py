"""The actions open to `act`, and the features that VOI scores them by."""

from functools import cached_property, lru_cache

from surefoot.nodes.situation import STEPS_TO_SEARCH, Situation
from surefoot.policy import hop, tree
from surefoot.policy.compare import compare
from surefoot.policy.confidence import lacks_a_fact
from surefoot.policy.relevance import relevance
from surefoot.policy.sides import compares_directly
from surefoot.policy.support import passage_terms
from surefoot.policy.text import coverage, jaccard, terms
from surefoot.policy.voi import COMPOSITIONAL
from surefoot.state.records import Action, Features, Move

MAX_FREE_HOPS = 2
ONE_PASSAGE_SUFFICES = 0.8  # of the question's words


class Options(Situation):
    @cached_property
    def can_search(self) -> bool:
        return not self.search_obstacle(graph_steps=STEPS_TO_SEARCH - 1)

    @cached_property
    def free_moves(self) -> dict[Action, Move]:
        """Moves so evident that they need no model call."""
        moves: dict[Action, Move] = {}
        if self.can_search and (search := self._free_search()):
            moves["search"] = search
        if self.settings.compare and (settled := compare(self.question, self.state["evidence"])):
            moves["answer"] = _by_rule(
                "answer", settled.answer, settled.explanation, settled.confidence
            )
        return moves

    @cached_property
    def feasible(self) -> list[Action]:
        can_write = self.can_search and bool(self.balance.step_cap)
        has_free_search = "search" in self.free_moves
        possible: dict[Action, bool] = {
            "search": has_free_search or can_write,
            "decompose": can_write
            and (self.settings.plan_first or not has_free_search)
            and self.has_graph_steps(STEPS_TO_SEARCH + 2)
            and sum(step["action"] == "decompose" for step in self.steps) <= len(self.searched),
            "answer": "answer" in self.free_moves or bool(self.balance.answer_cap),
        }
        return [action for action, is_possible in possible.items() if is_possible]

    @cached_property
    def open_share(self) -> float:
        """The share of the question's hops that no search has resolved yet."""
        if not self.searched:
            return self.question.compositional
        evidence = self.state["evidence"]
        may_compare = evidence and (self.question.comparative or self.question.options)
        if "answer" in self.free_moves or (
            may_compare and compares_directly(relevance(self.question, evidence))
        ):
            return 0.0
        plans = [step["content"] for step in self.steps if step["action"] == "decompose"]
        best = coverage(self.question.terms, max(self._matches, key=len, default=()))
        is_lookup = self.question.compositional < COMPOSITIONAL and best >= ONE_PASSAGE_SUFFICES
        hops = len(plans[-1]) if plans else 1 if is_lookup else 2
        resolved = sum(
            len(s["searched"]) for s in self.steps if not tree.is_dead_end(self.steps, s)
        )
        return max(0.0, 1 - resolved / hops)

    @property
    def features(self) -> Features:
        return Features(
            value=tree.value_of(self.steps, tree.frontier(self.steps)[0]),
            gain=tree.gain(self.steps),
            compositional=self.question.compositional,
            open=self.open_share,
            support=self._support(),
            loop=self._loop(),
            pressure=self.balance.pressure,
        )

    @cached_property
    def _matches(self) -> list[frozenset[str]]:
        """The question's words that each passage has."""
        return [_found(self.question.terms, p["title"], p["text"]) for p in self.state["evidence"]]

    def _free_search(self) -> Move | None:
        if not any(step["action"] == "search" for step in self.steps):
            return _by_rule("search", self.question.text, "The question is the first query.")
        # Any model falls back on the free hop once only the answer's tokens are left.
        by_default = self.settings.free_hop and len(self.searched) <= MAX_FREE_HOPS
        if by_default or (self.settings.chooser == "both" and not self.balance.step_cap):
            tried = [
                query
                for step in self.steps
                if step["action"] == "search"
                for query in step["content"]
            ]
            if query := hop.next_query(self.question, self.state["evidence"], tried):
                return _by_rule(
                    "search", query, "The evidence names this, and the question does not."
                )
        return None

    def _support(self) -> float:
        """Support for a fresh draft; without one, how ready the evidence looks."""
        if "answer" in self.free_moves:
            return 1.0
        if self.steps and (signals := self.step["signals"]):
            return 0.0 if lacks_a_fact(signals, self.step["explanation"]) else signals["support"]
        known = frozenset[str]().union(*self._matches)
        if not (known or any(map(passage_terms, self.state["evidence"]))):
            return 0.0
        return (1 - self.open_share) * (1 + coverage(self.question.terms, known)) / 2

    def _loop(self) -> float:
        if not self.searched:
            return 0.0
        *earlier, latest = self.searched
        overlap = next(
            step["overlap"] for step in reversed(self.steps) if step["action"] == "search"
        )
        return max([overlap, *(jaccard(latest, query) for query in earlier)])


@lru_cache(maxsize=8192)  # entries are small, so there is room for hundreds of runs at once
def _found(asked: frozenset[str], title: str, text: str) -> frozenset[str]:
    return asked & terms(title) | asked & terms(text)


def _by_rule(
    action: Action, content: str, explanation: str, confidence: float | None = None
) -> Move:
    return Move(
        action=action,
        content=[content],
        stated_confidence=confidence,
        explanation=explanation,
        token_probability=None,
    )
