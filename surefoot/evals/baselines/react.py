"""ReAct (arXiv 2210.03629): think, then search or finish, until the model finishes."""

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
from surefoot.prompts import Example, Prompt, request

STEP = Prompt(
    "Write one short Thought on what the notes say and what is missing. Then write Search with a "
    "query for the missing fact or, if nothing is missing, Answer.",
    (
        Example(
            request(BIRTHPLACE, [NOVEL, AUTHOR]),
            "Thought: Mara Voss wrote it, and she was born in Tartu.\nAnswer: Tartu",
        ),
        Example(
            request(FOUNDING, [GLIDER]),
            "Thought: Arno Works makes it. I need its founding date.\nSearch: Arno Works founded",
        ),
    ),
)


async def solve(episode: Episode) -> str | None:
    thoughts: list[str] = []
    await episode.search(episode.question)
    while episode.can_continue:
        turn = request(episode.question, episode.evidence, section("Thoughts so far", *thoughts))
        step = fields(await episode.write("think", STEP, turn), "thought")
        thoughts.append(step.get("thought", ""))
        # A thought that leads to no action still names what to look for.
        query = step.get("search") or ("" if "answer" in step else thoughts[-1])
        if not episode.is_new(query):
            break
        await episode.search(query)
    return await episode.answer(section("Thoughts so far", *thoughts))
