"""Self-reflection, after Self-Refine (arXiv 2303.17651): draft, criticise, search, revise."""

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

REFLECT = Prompt(
    "Check the draft answer against the notes in one short Critique. Then write Search with a "
    "query for any missing fact, or else a Verdict: correct or wrong.",
    (
        Example(
            request(BIRTHPLACE, [NOVEL, AUTHOR], "Draft: Tartu"),
            "Critique: Mara Voss wrote it, and she was born in Tartu.\nVerdict: correct",
        ),
        Example(
            request(FOUNDING, [GLIDER], "Draft: Arno Works"),
            "Critique: That is the firm, not its founding date.\nSearch: Arno Works founded",
        ),
    ),
)


async def solve(episode: Episode) -> str | None:
    await episode.search(episode.question)
    draft = await episode.answer()
    while episode.can_write:
        turn = request(episode.question, episode.evidence, section("Draft", draft or "none"))
        review = fields(await episode.write("reflect", REFLECT, turn), "critique")
        found = await episode.search(review.get("search", ""))
        if not found and (not review or review.get("verdict", "").lower().startswith("correct")):
            break
        critique = section("Critique of an earlier draft", review.get("critique", ""))
        draft = await episode.answer(critique) or draft
        if not (found and episode.can_search):
            break
    return draft
