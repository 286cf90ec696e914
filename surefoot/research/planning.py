"""Plan the sub-questions, and reflect on a doubtful plan (AUQ, arXiv 2601.15703)."""

import re

from surefoot.concurrency import gather
from surefoot.meter import Meter
from surefoot.nodes.reading import read_move
from surefoot.policy.confidence import discount_rise
from surefoot.policy.consistency import TEMPERATURE, vote
from surefoot.policy.text import names, one_line, sentences, terms
from surefoot.prompts import request
from surefoot.research.allowance import Allowance
from surefoot.research.claims import without_references
from surefoot.research.prompts import ResearchPrompts
from surefoot.research.state import Plan, Section
from surefoot.state.records import Move
from surefoot.state.schema import Update

_LIST_MARK = re.compile(r"^[ \t]*(?:[-*•]|\(?\d{1,2}[.)])\s+", re.MULTILINE)
_REFERS_BACK = re.compile(r"\b(?:he|she|it|they|him|her|his|its|them|their|there)\b", re.IGNORECASE)


def own_questions(brief: str, most: int) -> Plan:
    """The plan that costs nothing: the questions the brief asks, or else the brief itself."""
    parts: list[str] = []
    for sentence in sentences(_LIST_MARK.sub("\n\n", brief)):
        leans_on_last = _REFERS_BACK.search(sentence) and not names(sentence)
        if parts and (leans_on_last or not parts[-1].endswith(("?", "？"))):
            parts[-1] += f" {one_line(sentence)}"
        elif not sentence.endswith((":", "：")):
            parts.append(one_line(sentence))
    if len(parts) > 1 and not parts[-1].endswith(("?", "？")) and not names(parts[-1])[1:]:
        parts.pop()  # a closing instruction, such as "Be brief."
    parts = list(dict.fromkeys(parts)) if len(parts) > 1 else [one_line(brief)]
    questions = [*parts[: most - 1], " ".join(parts[most - 1 :])]
    return Plan(
        questions=list(filter(None, questions)),
        author="rule",
        confidence=None,
        concern="",
        reflected=False,
    )


def adopted(plan: Plan) -> Update:
    sections = [
        Section(
            question=question,
            asked=[],
            searched=[],
            finding=None,
            passages=[],
            draft="",
            claims=[],
            disagreements=[],
            dropped=0,
            confidence=0.0,
        )
        for question in plan["questions"]
    ]
    return {"plan": plan, "sections": sections}


def needs_model(now: Allowance) -> bool:
    return not (now.settings.split_questions and len(now.state["plan"]["questions"]) > 1)


def is_doubtful(now: Allowance) -> bool:
    """An unstated confidence counts as low."""
    current = now.state["plan"]
    is_unsure = (current["confidence"] or 0) < now.settings.plan_threshold
    return now.settings.reflection and current["author"] == "model" and is_unsure


async def plan(now: Allowance, meter: Meter, prompts: ResearchPrompts) -> Update:
    move = await _propose(now, meter, prompts)
    return adopted(_plan_of(move, move["stated_confidence"], reflected=False)) if move else {}


async def reflect_on_plan(now: Allowance, meter: Meter, prompts: ResearchPrompts) -> Update:
    doubted = now.state["plan"]
    task = prompts.reflect_on_plan.format(
        plan=" | ".join(doubted["questions"]),
        confidence="unknown" if doubted["confidence"] is None else doubted["confidence"],
        concern=doubted["concern"] or "It may leave something out.",
    )
    count = min(now.settings.reflection_samples, meter.output_tokens_left // now.call_tokens)
    drawn = await gather([_propose(now, share, prompts, task) for share in meter.split(count)])
    if not (samples := [sample for sample in drawn if sample]):
        return {}
    winner = vote(samples, count).winner
    stated = winner["stated_confidence"]
    confidence = None if stated is None else discount_rise(doubted["confidence"], stated)
    return adopted(_plan_of(winner, confidence, reflected=True))


async def _propose(
    now: Allowance, meter: Meter, prompts: ResearchPrompts, reflection: str = ""
) -> Move | None:
    state, settings = now.state, now.settings
    size = prompts.plan_size.format(count=settings.max_sections)
    messages = prompts.plan.messages(
        request(state["asked"], (), state["conversation"], size, reflection),
        today=state["today"],
        verbalize=prompts.verbalize if settings.verbalize else "",
    )
    reply = await meter.generate(
        messages, settings.answer_tokens, temperature=TEMPERATURE if reflection else None
    )
    move = read_move(reply, "decompose") if reply else None
    if move is None or move["action"] == "answer":
        return None
    # A weak model may copy the prompt's example, or wander off the subject.
    subject = terms(f"{state['asked']} {state['conversation']}")
    cleaned = dict.fromkeys(without_references(question) for question in move["content"])
    questions = [question for question in cleaned if terms(question) & subject]
    return move | {"content": questions[: settings.max_sections]} if questions else None


def _plan_of(move: Move, confidence: float | None, *, reflected: bool) -> Plan:
    return Plan(
        questions=move["content"],
        author="model",
        confidence=confidence,
        concern=without_references(move["explanation"]),
        reflected=reflected,
    )
