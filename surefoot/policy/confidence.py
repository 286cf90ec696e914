"""From what a run shows to one number, and to the doubts in words."""

import re
from statistics import fmean

from surefoot.policy.voi import WEAK_SUPPORT
from surefoot.state.records import Signals

UNKNOWN_BELIEF = 0.6
UNSUPPORTED_CEILING = 0.3
OPEN_CHAIN = 0.5

_MISSING_FACT = re.compile(
    r"\b(?:missing|lack|not (?:mention|stat|say|found|give|confirm|in the)|no (?:evidence|source|"
    r"information|mention|passage)|need(?:s|ed)? to (?:find|check|confirm|search))",
    re.IGNORECASE,
)


def weigh(signals: Signals) -> float:
    """The model's belief in its answer, marked down for each thing the run fails to show."""
    beliefs = (signals["stated"], signals["token_probability"], signals["agreement"])
    known = [belief for belief in beliefs if belief is not None]
    belief = fmean(known or [UNKNOWN_BELIEF])
    # Evidence seldom repeats every word of a question, so most of them is full marks.
    chain = min(1.0, signals["chain"] / 0.75)
    support = min(1.0, signals["support"] / 0.75)
    return belief * (0.3 + 0.7 * support) * (0.7 + 0.3 * chain) * (0.4 + 0.6 * signals["type_fit"])


def limit_unsupported(confidence: float, signals: Signals) -> float:
    return min(confidence, UNSUPPORTED_CEILING) if signals["support"] < WEAK_SUPPORT else confidence


def discount_rise(before: float | None, after: float) -> float:
    """Reflection sees no new evidence, so only half of any confidence it gains is believed."""
    start = UNKNOWN_BELIEF if before is None else before
    return min(after, (start + after) / 2)


def lacks_a_fact(signals: Signals, explanation: str) -> bool:
    """Whether the doubt is one that a search can settle and a reflection cannot."""
    ungrounded = signals["support"] < WEAK_SUPPORT or signals["chain"] < OPEN_CHAIN
    return ungrounded or bool(_MISSING_FACT.search(explanation))


def doubts(signals: Signals) -> list[str]:
    supported = signals["support"] >= WEAK_SUPPORT
    agreement, probability = signals["agreement"], signals["token_probability"]
    checks = {
        "The answer is unsupported: no retrieved passage states it.": not supported,
        "The evidence does not link the answer to the whole question.": supported
        and signals["chain"] < OPEN_CHAIN,
        "The answer is not the kind of thing that was asked for.": not signals["type_fit"],
        "The reflections disagreed.": agreement is not None and agreement < 1,
        "The model hesitated over the answer.": probability is not None and probability < 0.4,
    }
    return [doubt for doubt, applies in checks.items() if applies]
