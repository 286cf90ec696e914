"""VOI stage 1: which action deserves the next unit of budget.

    utility = progress + structure - penalty
    score   = max(utility, 0) / (cost scale + epsilon)

That form, the four guards and the three named coefficients are from "Inference-Time Budget Control
for LLM Search Agents" (arXiv 2605.05701). The closed form of each term is ours.
"""

from collections.abc import Collection, Mapping

from surefoot.config import Guard, Settings
from surefoot.state.budget import Balance
from surefoot.state.records import Action, Decision, Features, Score

PENALTY_SCALE = 0.7
DECOMPOSITION_BONUS = 0.14
EARLY_ANSWER_PENALTY = 0.18

EPSILON = 1e-6
WEAK_SUPPORT = 0.5
COMPOSITIONAL = 0.4
EXPECTED_TOKENS: Mapping[Action, int] = {"search": 40, "decompose": 50, "answer": 24, "tool": 40}
CALLS = ("search", "tool")  # a tool call is valued as a search is


def progress(action: Action, f: Features) -> float:
    room = 1 - f["value"]
    if action in CALLS:
        return room * (0.75 + 0.25 * f["gain"])
    if action == "decompose":
        return room * f["compositional"] * (0.6 - 0.2 * f["gain"])
    return f["value"] * f["support"]


def structure(action: Action, f: Features) -> float:
    if action in CALLS:
        return -0.25 * f["loop"]
    if action == "decompose":
        return DECOMPOSITION_BONUS * f["compositional"] * f["open"]
    return -EARLY_ANSWER_PENALTY * max(f["open"], 1 - f["support"])


def penalty(action: Action, f: Features, cost: float) -> float:
    """Signed: under pressure, spending gets dearer and a supported answer more attractive."""
    return PENALTY_SCALE * f["pressure"] * (-0.25 * f["support"] if action == "answer" else cost)


def cost(action: Action, balance: Balance, *, free: bool) -> float:
    """The mean share of the two budgets that the action takes. A free one takes no tokens."""
    calls = (action in CALLS) / max(balance.tool_call_limit, 1)
    tokens = 0 if free else EXPECTED_TOKENS[action] + (balance.thinking_tokens or 0)
    return (calls + tokens / max(balance.output_token_limit, 1)) / 2


def guards(
    action: Action, f: Features, history: list[Action], can_search: bool
) -> Mapping[Guard, bool]:
    """Whether each guard on this action blocks it."""
    compositional = f["compositional"] >= COMPOSITIONAL
    if action == "answer":
        return {
            "weak_evidence": can_search and f["support"] < WEAK_SUPPORT,
            "search_first": can_search and compositional and "search" not in history,
        }
    if action == "decompose":
        repeated = history[-1:] == ["decompose"] or ("decompose" in history and f["gain"] <= 0)
        return {"simple_question": not compositional, "repeated_plan": repeated}
    return {}


def score(action: Action, f: Features, action_cost: float, settings: Settings) -> Score:
    gain = progress(action, f) if settings.progress else 0.0
    shape = structure(action, f) if settings.structure else 0.0
    price = penalty(action, f, action_cost) if settings.penalty else 0.0
    # The 1 keeps a nearly free answer from winning on any sliver of utility.
    scale = 1 + action_cost if settings.cost_scale else 1.0
    utility = gain + shape - price
    return Score(
        progress=gain,
        structure=shape,
        penalty=price,
        utility=utility,
        cost_scale=scale,
        score=max(utility, 0) / (scale + EPSILON),
        feasible=True,
        guards=[],
    )


def decide(
    f: Features,
    balance: Balance,
    *,
    feasible: Collection[Action],
    free: Collection[Action] = (),
    history: list[Action],
) -> Decision:
    """The best feasible action that no guard blocks; failing that, the answer."""
    settings = balance.settings
    scores: dict[Action, Score] = {}
    for action in EXPECTED_TOKENS:
        if action == "tool" and action not in feasible:
            continue  # most agents have no tools
        terms = score(action, f, cost(action, balance, free=action in free), settings)
        blocks = guards(action, f, history, "search" in feasible)
        terms["feasible"] = action in feasible
        terms["guards"] = [guard for guard in settings.guards if blocks.get(guard)]
        scores[action] = terms
    allowed = [a for a, terms in scores.items() if terms["feasible"] and not terms["guards"]]
    allowed.sort(key=lambda a: (scores[a]["score"], scores[a]["utility"]), reverse=True)
    return Decision(recommended=allowed[0] if allowed else "answer", features=f, scores=scores)
