"""Score the actions by VOI, and write the chosen one out: by rule if evident, else by the model."""

import math
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from surefoot.meter import Meter, new_hold
from surefoot.meter.sizes import prompt_bound
from surefoot.nodes.acting import briefing_for, options_for
from surefoot.nodes.briefing import Briefing
from surefoot.nodes.kit import Kit
from surefoot.nodes.reading import read_question
from surefoot.nodes.situation import MAX_MISFIRES, Situation
from surefoot.policy import tree
from surefoot.policy.excerpts import excerpts
from surefoot.policy.replies import parse_grade
from surefoot.policy.text import coverage, terms
from surefoot.prompts import request
from surefoot.state.budget import MIN_CAP, STOPPED, total
from surefoot.state.records import Hold, Move, Step
from surefoot.state.schema import Update


class _Plan(NamedTuple):
    briefing: Briefing
    free_move: Move | None
    cap: int  # for the call that writes the move, if it is not free


def hold_for_act(now: Situation, kit: Kit) -> Hold:
    """What `act` will spend at most, so that no more than that is reserved for it."""
    if now.state["task"] is None or _awaits_grade(now):
        return new_hold(output_tokens=now.balance.step_cap, **now.balance.room())
    briefing, _, cap = _plan(now, kit)
    room = briefing.now.balance.room(closing=bool(cap) and briefing.menu == ["answer"])
    if cap and room["input_tokens"] < math.inf:
        verbalize = now.settings.verbalize
        options = briefing.request_options(verbalize=verbalize)
        whole = prompt_bound(briefing.messages(verbalize=verbalize), options)
        room["input_tokens"] = min(room["input_tokens"], whole)
    return new_hold(output_tokens=cap, **room)


async def act(now: Situation, meter: Meter, kit: Kit) -> Update:
    if now.state["task"] is None:
        return {"task": await _self_contained(now, meter, kit)}
    if _awaits_grade(now):
        return {"steps": [*now.steps[:-1], await _graded(now, meter, kit)]}
    briefing, free_move, cap = _plan(now, kit)
    if not (free_move or cap):
        return {"misfires": MAX_MISFIRES}
    move = free_move or await _written(briefing, meter, cap)
    if move is None:
        # A limit that stopped the call is no fault of the model's, and rules out a repeat itself.
        was_stopped = any(c["outcome"] in STOPPED for c in meter.ledger[len(now.state["ledger"]) :])
        return {"misfires": now.state["misfires"] + (not was_stopped)}
    parent, direction = tree.frontier(now.steps)
    proposal = Step(
        **move,
        **briefing.decision,
        author="rule" if free_move else "model",
        parent=parent,
        direction=direction,
        confidence=None,
        signals=None,
        citations=[],
        reflections=[],
        observation="",
        searched=[],
        passages=[],
        overlap=0.0,
        value=None,
        spent=total([]),
    )
    return {"proposal": proposal, "misfires": 0, "full_history": False}


def _plan(now: Situation, kit: Kit) -> _Plan:
    options = options_for(now)
    balance = options.balance
    decision = kit.policies.decide(
        options.features,
        balance,
        feasible=options.feasible,
        free=options.free_moves,
        history=[step["action"] for step in now.steps],
    )
    briefing = briefing_for(options, kit, decision, now.steps)
    # A model that chooses for itself still starts from a search for the question.
    opens = not now.steps and now.settings.chooser != "voi" and "search" in options.free_moves
    if free_move := options.free_moves.get("search" if opens else decision["recommended"]):
        return _Plan(briefing, free_move, 0)
    closing = briefing.menu == ["answer"]
    return _Plan(briefing, None, balance.answer_cap if closing else balance.step_cap)


async def _written(briefing: Briefing, meter: Meter, cap: int) -> Move | None:
    verbalize = briefing.now.settings.verbalize
    prompt = briefing.prompt(verbalize=verbalize)
    options = briefing.request_options(verbalize=verbalize)
    return briefing.read(await meter.generate(prompt, cap, options=options))


def _awaits_grade(now: Situation) -> bool:
    return bool(now.steps) and now.step["action"] == "search" and now.step["value"] is None


async def _self_contained(now: Situation, meter: Meter, kit: Kit) -> str:
    """A follow-up, rewritten to stand alone. Failing that, it follows the turn it refers to."""
    asked, conversation = now.state["asked"], now.state["conversation"]
    messages = kit.prompts.rewrite.messages(
        request(asked, (), conversation), today=now.state["today"]
    )
    reply = await meter.generate(messages, now.balance.step_cap)
    if reply and not reply.cut:
        # A weak model may answer instead. A rewrite keeps the words, or asks about the last turn.
        question = read_question(reply)
        rewritten = terms(question)
        asks_on = question.endswith(("?", "？")) and rewritten & terms(conversation)
        if asks_on or coverage(terms(asked), rewritten) >= 0.5:
            return question
    last_turn = (line.partition(": ")[2] for line in conversation.splitlines()[1:][-2:])
    return f"{asked} (Earlier: {' '.join(last_turn)})"


async def _graded(now: Situation, meter: Meter, kit: Kit) -> Step:
    """The latest search with its value, from the model as critic."""
    step = now.step
    found = [now.state["evidence"][index] for index in step["passages"]]

    def write(chars: int | None) -> list[BaseMessage]:
        shown = excerpts(now.question, found, chars or now.settings.evidence_chars)
        turn = request(now.question.text, shown)
        return kit.prompts.critic.messages(turn, today=now.state["today"])

    thinking = now.balance.thinking_tokens
    cap = (
        now.balance.step_cap if thinking is None else min(now.balance.step_cap, MIN_CAP + thinking)
    )
    reply = await meter.generate(write, cap)
    grade = parse_grade(reply.text) if reply else tree.evidence_grade(step["searched"], found)
    return step | {"value": tree.graded_value(tree.value_of(now.steps, step["parent"]), grade)}
