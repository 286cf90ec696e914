"""One-shot retrieval-augmented generation: search for the question, then read."""

from surefoot.evals.baselines.episode import Episode


async def solve(episode: Episode) -> str | None:
    await episode.search(episode.question)
    return await episode.answer()
