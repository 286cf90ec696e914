"""Score the actions by VOI, and write the chosen one out: by rule if evident, else by the model."""

from surefoot.meter import Meter
from surefoot.nodes.briefing import Briefing
from surefoot.nodes.kit import Kit
from surefoot.nodes.options import Options
from surefoot.nodes.situation import MAX_MISFIRES, Situation
from surefoot.policy import tree
from surefoot.policy.excerpts import excerpts
from surefoot.policy.replies import parse_grade
from surefoot.policy.text import coverage, one_line, terms
from surefoot.prompts import request
from surefoot.state.budget import MIN_CAP, total
from surefoot.state.records import Step
from surefoot.state.schema import Update


async def act(now: Situation, meter: Meter, kit: Kit) -> Update:
    if now.state["task"] is None:
        return {"task": await _self_contained(now, meter, kit)}
    if now.steps and now.step["action"] == "search" and now.step["value"] is None:
        return {"steps": [*now.steps[:-1], await _graded(now, meter, kit)]}
    options = Options(now.state)
    decision = kit.policies.decide(
        options.features,
        now.balance,
        feasible=options.feasible,
        free=options.free_moves,
        history=[step["action"] for step in now.steps],
    )
    briefing = Briefing(now, kit.prompts, decision, now.steps)
    first_search = (
        not now.steps and now.settings.chooser != "voi" and "search" in options.free_moves
    )
    move = options.free_moves.get("search" if first_search else decision["recommended"])
    is_free = move is not None
    if not is_free:
        closing = briefing.menu == ["answer"]
        cap = now.balance.answer_cap if closing else now.balance.step_cap
        if not cap:
            return {"misfires": MAX_MISFIRES}
        move = briefing.read(
            await meter.generate(briefing.messages(verbalize=now.settings.verbalize), cap)
        )
    if move is None:
        return {"misfires": now.state["misfires"] + 1}
    parent, direction = tree.frontier(now.steps)
    proposal = Step(
        **move,
        **decision,
        author="rule" if is_free else "model",
        parent=parent,
        direction=direction,
        confidence=None,
        signals=None,
        reflections=[],
        observation="",
        searched=[],
        passages=[],
        overlap=0.0,
        value=None,
        spent=total([]),
    )
    return {"proposal": proposal, "misfires": 0, "full_history": False}


async def _self_contained(now: Situation, meter: Meter, kit: Kit) -> str:
    """A follow-up, rewritten to stand alone. Failing that, it follows the turn it refers to."""
    asked, conversation = now.state["asked"], now.state["conversation"]
    messages = kit.prompts.rewrite.messages(
        request(asked, (), conversation), today=now.state["today"]
    )
    reply = await meter.generate(messages, now.balance.step_cap)
    if reply and reply.text and not reply.cut and coverage(terms(asked), terms(reply.text)) >= 0.5:
        return one_line(reply.text)
    last_turn = (line.partition(": ")[2] for line in conversation.splitlines()[1:][-2:])
    return f"{asked} (Earlier: {' '.join(last_turn)})"


async def _graded(now: Situation, meter: Meter, kit: Kit) -> Step:
    """The latest search with its value, from the model as critic."""
    step = now.step
    found = [now.state["evidence"][index] for index in step["passages"]]
    shown = excerpts(now.question, found, now.settings.evidence_chars, step["searched"])
    messages = kit.prompts.critic.messages(
        request(now.question.text, shown), today=now.state["today"]
    )
    thinking = now.balance.thinking_tokens
    cap = (
        now.balance.step_cap if thinking is None else min(now.balance.step_cap, MIN_CAP + thinking)
    )
    reply = await meter.generate(messages, cap)
    grade = parse_grade(reply.text) if reply else tree.evidence_grade(step["searched"], found)
    return step | {"value": tree.graded_value(tree.value_of(now.steps, step["parent"]), grade)}
