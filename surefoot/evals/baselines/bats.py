"""BATS (arXiv 2511.17006): plan, act with the remaining budget in view, and verify answers."""

from surefoot.evals.baselines.episode import Episode
from surefoot.evals.baselines.steps import (
    AUTHOR,
    BIRTHPLACE,
    FOUNDING,
    GLIDER,
    NOVEL,
    fields,
    section,
)
from surefoot.prompts import Example, Prompt, Prompts, request

MAX_FAILED_VERIFICATIONS = 5

# The least share of the searches that must remain, and what to do then.
REGIMES = (
    (0.7, "Explore."),
    (0.3, "Narrow down."),
    (0.1, "Make one focused search."),
    (0.0, "Search only if you must."),
)

STEP = Prompt(
    "Follow the plan within the budget. Write Search with a short query for the first step that "
    "the notes leave open or, if none is open, Answer.",
    (
        Example(
            request(
                BIRTHPLACE,
                [NOVEL, AUTHOR],
                "Plan: Who wrote Grey Tide? | Where was that author born?",
                "Budget: 1 searches and 200 tokens left. Narrow down.",
            ),
            "Answer: Tartu",
        ),
        Example(
            request(
                FOUNDING,
                [GLIDER],
                "Plan: Who makes the Kite 4? | When was that firm founded?",
                "Budget: 1 searches and 250 tokens left. Narrow down.",
            ),
            "Search: Arno Works founded",
        ),
    ),
)
VERIFY = Prompt(
    "Check the draft against each condition in the question. The Verdict is SUCCESS if the notes "
    "confirm them all, CONTINUE if a fact is missing, or PIVOT if the plan is a dead end. Unless "
    "it is SUCCESS, add Search with the query to try next.",
    (
        Example(request(BIRTHPLACE, [NOVEL, AUTHOR], "Draft: Tartu"), "Verdict: SUCCESS"),
        Example(
            request(FOUNDING, [GLIDER], "Draft: Arno Works"),
            "Verdict: CONTINUE\nSearch: Arno Works founded",
        ),
    ),
)


async def solve(episode: Episode) -> str | None:
    await episode.search(episode.question)
    plan = await write_plan(episode)
    failures = 0
    while episode.can_continue and failures < MAX_FAILED_VERIFICATIONS:
        turn = request(episode.question, episode.evidence, plan, _tracker(episode))
        query = fields(await episode.write("think", STEP, turn), "search").get("search", "")
        if not episode.is_new(query):
            draft = await episode.answer()
            turn = request(episode.question, episode.evidence, section("Draft", draft or "none"))
            review = fields(await episode.write("verify", VERIFY, turn), "verdict")
            verdict, query = review.get("verdict", "").upper(), review.get("search", "")
            if "SUCCESS" in verdict or not episode.is_new(query):
                return draft
            failures += 1
            if "PIVOT" in verdict:
                plan = ""
        await episode.search(query)
    return await episode.answer()


async def write_plan(episode: Episode) -> str:
    """A line of sub-questions. It is not paid for unless a search could follow from it."""
    if not episode.can_continue:
        return ""
    reply = await episode.write("plan", Prompts().decompose, request(episode.question))
    return section("Plan", fields(reply, "plan").get("plan", ""))


def _tracker(episode: Episode) -> str:
    balance = episode.balance
    calls, tokens = balance.tool_calls_left, balance.output_tokens_left
    share = 1 - balance.spent["tool_calls"] / balance.tool_call_limit
    advice = next(advice for least, advice in REGIMES if share >= least)
    return f"Budget: {calls:.0f} searches and {tokens:.0f} tokens left. {advice}"
