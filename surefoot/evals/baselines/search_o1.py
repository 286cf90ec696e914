"""Search-o1 (arXiv 2501.05366): reason over facts that a second call draws from each search."""

from surefoot.evals.baselines.episode import Episode
from surefoot.evals.baselines.steps import BIRTHPLACE, FOUNDING, NOVEL, fields, section
from surefoot.prompts import Example, Prompt, request

REASON = Prompt(
    "Given the facts so far, write Search with a short query for the next fact that the question "
    "needs or, if the facts settle it, Answer.",
    (
        Example(
            request(BIRTHPLACE, (), "Facts: Mara Voss wrote Grey Tide. She was born in Tartu."),
            "Answer: Tartu",
        ),
        Example(
            request(FOUNDING, (), "Facts: The Kite 4 is made by Arno Works."),
            "Search: Arno Works founded",
        ),
    ),
)
REASON_IN_DOCUMENTS = Prompt(
    "State in one sentence the fact in the notes that helps with the question, or write 'none'.",
    (Example(request(BIRTHPLACE, [NOVEL]), "Fact: Grey Tide was written by Mara Voss."),),
)


async def solve(episode: Episode) -> str | None:
    facts: list[str] = []
    query = episode.question
    while episode.can_search and episode.is_new(query):
        if found := await episode.search(query):
            searched = section("Searched for", "" if query == episode.question else query)
            turn = request(episode.question, found, section("Facts", *facts), searched)
            reply = await episode.write("extract", REASON_IN_DOCUMENTS, turn)
            fact = fields(reply, "fact").get("fact", "")
            if fact.lower().strip(".'") != "none" and fact not in facts:
                facts.append(fact)
        if episode.can_continue:
            turn = request(episode.question, (), section("Facts", *facts) or "Facts: none")
            query = fields(await episode.write("think", REASON, turn), "search").get("search", "")
    return await episode.answer(section("Facts", *facts))
