"""AUQ's System 2: parallel reflections on the stated concern, a vote, and the correction."""

from surefoot.concurrency import gather
from surefoot.meter import Meter
from surefoot.nodes.acting import briefing_for
from surefoot.nodes.briefing import Briefing
from surefoot.nodes.history import written
from surefoot.nodes.kit import Kit
from surefoot.nodes.memory import assessed
from surefoot.nodes.situation import STEPS_TO_ANSWER, Situation
from surefoot.policy.calls import REPEAT_DOUBT, REPEAT_PENALTY
from surefoot.policy.confidence import doubts
from surefoot.policy.consistency import TEMPERATURE, Verdict, is_prose, verdict, vote
from surefoot.policy.markup import has_answer_label, without_account
from surefoot.state.records import Move, Reflection, Step
from surefoot.state.schema import Update


async def reflect(now: Situation, meter: Meter, kit: Kit) -> Update:
    *history, step = now.steps
    briefing = briefing_for(now, kit, step, history)
    count = now.balance.affordable_samples
    drawn = await gather([_sample(briefing, share, step) for share in meter.split(count)])
    samples = [sample for sample in drawn if sample and _can_be_taken(now, sample)]
    record = Reflection(
        proposal=_move(step),
        confidence_before=step["confidence"],
        samples=samples,
        score=None,
        agreement=None,
        full_history=now.state["full_history"],
    )
    if samples:
        winner, found = _decided(now, kit, samples, count)
        record |= {"score": found.score, "agreement": found.agreement}
        step = _corrected(now, kit, step, winner, found)
    return {"steps": [*history, step | {"reflections": [*step["reflections"], record]}]}


async def _sample(briefing: Briefing, meter: Meter, step: Step) -> Move | None:
    """Revise the step until it is confident, or the depth or this sample's share is used up."""
    now, prompts = briefing.now, briefing.prompts
    latest: Move | None = None
    concern = " ".join([step["explanation"], *_doubts(now, step)])
    verbalize = now.settings.verbalize or not now.has_tools
    for _ in range(now.settings.reflection_depth):
        previous = latest or step
        stated = previous["stated_confidence"]
        task = prompts.reflect.format(
            proposal=written(previous),
            confidence="unknown" if stated is None else stated,
            concern=(latest["explanation"] if latest else concern).strip() or "It may be wrong.",
        )
        hint = prompts.full_history if now.state["full_history"] else ""
        critique = [task, hint] if now.settings.critique else []
        reply = await meter.generate(
            briefing.prompt(*critique, verbalize=verbalize),
            now.settings.step_tokens,
            temperature=TEMPERATURE,
            options=briefing.request_options(verbalize=verbalize),
        )
        revised = briefing.read(reply)
        if not (reply and revised) or (critique and _only_comments(step, revised, reply.text)):
            break
        wants_prose = now.has_tools or now.question.kind == "explain"
        latest = revised if wants_prose else without_account(revised)
        is_sure = (latest["stated_confidence"] or 0) >= now.settings.confidence_threshold
        if is_sure or meter.output_tokens_left < now.balance.sample_tokens:
            break
    return latest


def _doubts(now: Situation, step: Step) -> list[str]:
    if step["signals"]:
        return doubts(step["signals"])
    return [REPEAT_DOUBT] if now.repeats_of(step) else []


def _only_comments(step: Step, revised: Move, text: str) -> bool:
    """Unlabelled text is read as an answer, but "I will keep it" must not end a task."""
    return step["action"] == "tool" and revised["action"] == "answer" and not has_answer_label(text)


def _can_be_taken(now: Situation, move: Move) -> bool:
    """Reflecting has used graph steps since the action was found feasible."""
    return move["action"] == "answer" or now.has_graph_steps(
        1 + now.approval_steps + STEPS_TO_ANSWER
    )


def _decided(now: Situation, kit: Kit, samples: list[Move], count: int) -> tuple[Move, Verdict]:
    def weight(move: Move) -> float:
        return REPEAT_PENALTY ** now.repeats_of(move) if now.is_looping(move) else 1

    result = vote(samples, count, kit.policies.equivalent, weight)
    first = now.step["reflections"][0]["proposal"] if now.step["reflections"] else now.step
    return result.winner, verdict(
        result,
        samples,
        first["stated_confidence"],
        is_kept=kit.policies.equivalent(first, result.winner),
        prose=now.settings.confidence == "weighed" and is_prose(result.winner),
        heated=kit.sets_temperature and count > 1,
    )


def _corrected(now: Situation, kit: Kit, step: Step, winner: Move, found: Verdict) -> Step:
    corrected: Step = step | winner  # type: ignore[assignment]
    if "thought" not in winner:
        corrected.pop("thought", None)
    if now.settings.confidence == "stated":
        return assessed(now, kit, corrected, found.score, found.agreement)
    belief = None if winner["stated_confidence"] is None else found.belief
    return assessed(now, kit, corrected, belief, found.agreement)


def _move(step: Step) -> Move:
    return Move(
        action=step["action"],
        content=step["content"],
        stated_confidence=step["stated_confidence"],
        explanation=step["explanation"],
        token_probability=step["token_probability"],
    )
