"""Send the step's new queries, side by side, and keep the passages not seen before."""

from surefoot.meter import Meter
from surefoot.nodes.kit import Kit
from surefoot.nodes.memory import completed
from surefoot.nodes.situation import STEPS_TO_ANSWER, Situation
from surefoot.policy import tree
from surefoot.policy.queries import MAX_QUERY_CHARS, new_queries
from surefoot.state.budget import Balance
from surefoot.state.records import Step
from surefoot.state.schema import Update


def pending_queries(now: Situation) -> list[str]:
    """The step's queries that are still to be sent, as many as the budget can pay for."""
    queries = new_queries(now.step["content"], now.searched) if now.balance.can_call_tool else []
    return queries[: int(min(len(queries), now.balance.tool_calls_left))]


async def search(now: Situation, meter: Meter, kit: Kit) -> Update:
    queries = pending_queries(now)
    results = await meter.search_all(queries) if queries else []
    returned = [passage for result in results for passage in result or []]
    known = now.state["evidence"]
    seen = {passage["text"] for passage in known}
    fresh = list({p["text"]: p for p in returned if p["text"] not in seen}.values())
    evidence = [*known, *fresh]
    answered = [query for query, result in zip(queries, results, strict=True) if result is not None]
    step = now.step | {
        "searched": [*now.step["searched"], *answered],
        "passages": [*now.step["passages"], *range(len(known), len(evidence))],
        "overlap": 1 - len(fresh) / len(returned) if returned else 1.0,
    }
    if _should_retry(now, meter):
        return {"evidence": evidence, "steps": [*now.steps[:-1], step]}
    found = [evidence[index] for index in step["passages"]]
    grade = tree.evidence_grade(step["searched"], found)
    # Left open, the value is for `act` to get from the model.
    ask_critic = (
        now.settings.critic == "model" and found and now.has_graph_steps(STEPS_TO_ANSWER + 1)
    )
    value = (
        None if ask_critic else tree.graded_value(tree.value_of(now.steps, step["parent"]), grade)
    )
    outcome = step | {"observation": _observation(step, now), "value": value}
    return {"evidence": evidence, **completed(now, meter, **outcome)}


def _should_retry(now: Situation, meter: Meter) -> bool:
    """A retry is another pass through this node, so that it too is reserved before it is sent."""
    booked = meter.ledger[len(now.state["ledger"]) :]
    return (
        any(charge["outcome"] in ("transient", "lost") for charge in booked)
        and Balance(now.settings, meter.ledger).can_call_tool
        and now.has_graph_steps(1 + STEPS_TO_ANSWER)
    )


def _observation(step: Step, now: Situation) -> str:
    unanswered = new_queries(step["content"], [*now.searched, *step["searched"]])
    if not (step["searched"] or now.balance.has_time()):
        return "Not sent: no time was left."
    if not step["searched"]:
        return "The search failed." if unanswered else "Not sent: it was searched already."
    count = len(step["passages"])
    observation = f"{count} new passage{'s' * (count != 1)}."
    if unanswered:
        observation += f" Not searched: {' | '.join(unanswered)}."
    if any(len(query) > MAX_QUERY_CHARS for query in step["content"]):
        observation += f" The query was shortened to {MAX_QUERY_CHARS} characters."
    return observation
