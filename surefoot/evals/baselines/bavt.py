"""BAVT (arXiv 2603.12634): a tree search, graded by a critic, that turns greedy as budget goes."""

import random
from dataclasses import dataclass, field

from surefoot.evals.baselines.bats import write_plan
from surefoot.evals.baselines.episode import Episode, merged
from surefoot.evals.baselines.steps import BIRTHPLACE, FOUNDING, GLIDER, NOVEL, fields, section
from surefoot.policy.replies import parse_grade
from surefoot.prompts import Example, Prompt, Prompts, request
from surefoot.state.records import Passage

# Values are on the critic's scale of 1 to 10.
ANSWER_AT = 8
MAX_GRADE = 4
BACKSTOP_SHARE = 0.2
MAX_REPEATS = 2

DEEPEN = "Next: follow up what the notes say."
WIDEN = "Next: try another direction."
STEP = Prompt(
    "Write one short search query for the first step of the plan that the notes leave open.",
    (
        Example(
            request(
                BIRTHPLACE,
                [NOVEL],
                "Plan: Who wrote Grey Tide? | Where was that author born?",
                DEEPEN,
            ),
            "Search: Mara Voss birthplace",
        ),
        Example(
            request(
                FOUNDING,
                [GLIDER],
                "Plan: Who makes the Kite 4? | When was that firm founded?",
                WIDEN,
            ),
            "Search: Arno Works founded",
        ),
    ),
)


@dataclass
class Node:
    evidence: list[Passage]  # found on the path from the root
    value: float = 1
    instruction: str = WIDEN
    answer: str | None = None
    children: list["Node"] = field(default_factory=list)


async def solve(episode: Episode) -> str | None:
    chance = random.Random(episode.question)
    # Every path starts with a search for the question, so the root holds its results.
    root = Node([])
    found = await episode.search(episode.question)
    plan = await write_plan(episode)
    if _can_expand(episode):
        root = await _child(episode, root, found)
    nodes, repeats = [root], 0
    while _can_expand(episode) and repeats < MAX_REPEATS:
        parent = select([n for n in nodes if not n.answer], 1 - episode.balance.pressure, chance)
        tried = section("Already tried", " | ".join(episode.queries[1:]))
        turn = request(episode.question, parent.evidence, plan, tried, parent.instruction)
        query = fields(await episode.write("think", STEP, turn), "search").get("search", "")
        if not episode.is_new(query):
            repeats += 1
            parent.instruction = WIDEN
            continue
        found = await episode.search(query)
        if not (_can_expand(episode) or any(node.answer for node in nodes)):
            break  # The backstop is next, and no grade could change it.
        child = await _child(episode, parent, found)
        parent.children.append(child)
        nodes.append(child)
        if child.value >= ANSWER_AT:
            child.answer = await episode.answer(evidence=child.evidence)
        if any(node.answer for node in nodes):
            back_up(root)
    if answered := [node for node in nodes if node.answer]:
        # Of equal values the later wins, having been written with more in hand.
        return max(reversed(answered), key=lambda node: node.value).answer
    return await episode.answer()


def select(nodes: list[Node], remaining: float, chance: random.Random) -> Node:
    """P(n) is proportional to V(n) ** (1 / r), where r is the share of the budget that remains."""
    best = max(node.value for node in nodes)
    return chance.choices(nodes, [(node.value / best) ** (1 / remaining) for node in nodes])[0]


def back_up(node: Node) -> None:
    for child in node.children:
        back_up(child)
    values = [node.value, *(child.value for child in node.children)]
    node.value = sum(values) / len(values)


async def _child(episode: Episode, parent: Node, found: list[Passage]) -> Node:
    evidence = merged(parent.evidence, found)
    grade = 0
    if new := evidence[len(parent.evidence) :]:
        reply = await episode.write("grade", Prompts().critic, request(episode.question, new))
        grade = max(-MAX_GRADE, min(MAX_GRADE, parse_grade(reply)))
    value = max(1, min(10, parent.value + grade))
    return Node(evidence, value, DEEPEN if value > parent.value else WIDEN)


def _can_expand(episode: Episode) -> bool:
    balance = episode.balance
    spent = balance.spent["output_tokens"]
    return episode.can_continue and spent <= (1 - BACKSTOP_SHARE) * balance.output_token_limit
