"""Iterative retrieval that spends every call: the model writes each next query from the notes."""

from surefoot.evals.baselines.episode import Episode
from surefoot.evals.baselines.steps import fields
from surefoot.prompts import Prompts, request


async def solve(episode: Episode) -> str | None:
    await retrieve(episode)
    return await episode.answer()


async def retrieve(episode: Episode) -> None:
    await episode.search(episode.question)
    while episode.can_continue:
        turn = request(episode.question, episode.evidence)
        step = fields(await episode.write("think", Prompts().search, turn), "search")
        query = step.get("search") or step.get("answer", "")
        # A query that was already sent is joined to the question, as in Iter-RetGen.
        query = query if episode.is_new(query) else f"{episode.question} {query}"
        if not episode.is_new(query):
            break
        await episode.search(query)
