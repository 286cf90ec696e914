"""Well-formed replies, damaged at random, through the parsers and on to the finalizer."""

import json
import random

import pytest

from surefoot.policy.calls import arguments_of, parse_call
from surefoot.policy.finalizer import finalize_answer
from surefoot.policy.question import analyse
from surefoot.policy.replies import MAX_REPLY_CHARS, parse_grade, parse_move
from surefoot.state.records import Passage

TOOLS = {"look": ["query"], "add": ["a", "b"]}
REPLIES = [
    "Answer: Mara Voss was born on 3 May 1951.\nConfidence: 0.9\nExplanation: It says so.",
    "<answer>Yes, both</answer><confidence>80%</confidence>",
    '```json\n{"answer": ["Voss"], "confidence": 0.5}\n```',
    "Thought: Hm.\nAction: search[Voss]",
    "Plan: Who? | Where?\n- Search: Voss",
    'Call: look({"query": "Voss"})\nConfidence: 4/5',
    "Call: add(1, b={'x': [2.5, None]})",
    "Action: look\nAction Input: [Voss]",
]
SCRAPS = [
    *"{}[]()\"'`*|:,.\\=\n\r\x00\ud800İ٣²강",
    "\\ud800",
    "1e999",
    "NaN",
    "1j",
    "1: 2, ",
    "b''",
]
QUESTIONS = [
    analyse(text)
    for text in (
        "Who wrote Grey Tide?",
        "In what year was Voss born?",
        "How many books did Voss write?",
        "Are Orla and Lenn both rivers?",
        "Which came first, Orla or Lenn?",
    )
]


def damaged(rng):
    text = rng.choice(REPLIES)
    for _ in range(rng.randrange(5)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 5])
        piece = rng.choice([rng.choice(SCRAPS), rng.choice(REPLIES)[start:], text[start:end] * 9])
        text = text[:start] + piece + text[end:]
    return text


def assert_sound(move, text):
    assert all(item.strip() for item in move["content"]), text
    assert 0 <= (move["stated_confidence"] or 0) <= 1, text
    json.dumps(move, ensure_ascii=False, allow_nan=False).encode()
    if move["action"] == "tool":
        json.dumps(arguments_of(move["content"][0]), allow_nan=False)


def test_a_damaged_reply_gives_a_sound_move_or_none():
    read = set()
    for seed in range(4000):
        rng = random.Random(seed)
        text, cut = damaged(rng), rng.random() < 0.2
        assert abs(parse_grade(text)) < 100
        for move in filter(None, [parse_call(text, TOOLS, cut=cut), parse_move(text, cut=cut)]):
            assert_sound(move, text)
            read.add(move["action"])
            evidence = [Passage(source="", title=rng.choice(SCRAPS), text=damaged(rng))]
            repair = finalize_answer(
                rng.choice(QUESTIONS), move["content"][0], evidence, support=1, bridge_open=False
            )
            assert repair["after"].strip(), text
    assert read == {"answer", "search", "decompose", "tool"}


@pytest.mark.parametrize(
    "value",
    [
        "{1: 2, 'b': 3}",
        "{(1, 2): 3}",
        "1e999",
        "0x" + "f" * 5000,
        "9" * 400 + "+1j",
        "{1, 2}",
        "...",
    ],
    ids=lambda value: value[:12],
)
def test_a_python_value_that_json_lacks_is_never_sent(value):
    move = parse_call(f"Call: add(1, {value})", TOOLS)
    assert arguments_of(move["content"][0]) is None


def test_no_depth_of_nesting_crashes():
    for depth in range(800, 1100):
        nested = "[" * depth + "]" * depth
        assert parse_call(f'Call: look({{"query": {nested}}})', TOOLS)["action"] == "tool"
        move = parse_move(f'{{"answer": {nested}}}')
        assert move is None or move["action"] == "answer"


@pytest.mark.parametrize("opening", ["", "Call: look", "Call: look(", 'Call: look({"query": '])
def test_long_repetitive_calls_are_no_trouble(opening):
    """A pattern that backtracks would not finish."""
    for unit in [*SCRAPS, " ", "a", "call:a\n", " confidence"]:
        move = parse_call(opening + unit * (MAX_REPLY_CHARS // len(unit) - 30), TOOLS)
        assert move is None or move["action"] == "tool"
