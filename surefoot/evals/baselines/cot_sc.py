"""Self-consistency (arXiv 2203.11171): sample chains of thought, and take the commonest answer."""

from collections import Counter

from surefoot.evals.baselines.episode import Episode
from surefoot.evals.baselines.iter_rag import retrieve
from surefoot.evals.baselines.steps import AUTHOR, BIRTHPLACE, NOVEL, fields
from surefoot.policy.markup import bare
from surefoot.policy.text import normalize_answer
from surefoot.prompts import Example, Prompt, request

CHAINS = 4
TEMPERATURE = 0.7

CHAIN = Prompt(
    "Reason from the notes in one short Thought, then Answer in as few words as possible.",
    (
        Example(
            request(BIRTHPLACE, [NOVEL, AUTHOR]),
            "Thought: Mara Voss wrote it, and she was born in Tartu.\nAnswer: Tartu",
        ),
    ),
)


async def solve(episode: Episode) -> str | None:
    await retrieve(episode)
    # The reader votes first, and so wins ties.
    answers = [answer] if (answer := await episode.answer()) else []
    turn = request(episode.question, episode.evidence)
    for left in range(CHAINS, 0, -1):
        if not episode.can_write or _lead(answers) >= left:
            break
        chain = fields(await episode.write("sample", CHAIN, turn, TEMPERATURE), "answer")
        answers += filter(None, [bare(chain.get("answer", ""))])
    votes = Counter(map(normalize_answer, answers))
    return max(answers, key=lambda answer: votes[normalize_answer(answer)], default=None)


def _lead(answers: list[str]) -> int:
    """How many more votes the first answer has than its closest rival."""
    first, *rivals = Counter(map(normalize_answer, answers)).values() or [0]
    return first - max(rivals, default=0)
