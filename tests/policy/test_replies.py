import json
import random

import pytest

from surefoot.policy.replies import (
    MAX_ITEMS,
    MAX_REPLY_CHARS,
    does_not_know,
    parse_confidence,
    parse_grade,
    parse_move,
)


def read(text, **options):
    move = parse_move(text, **options)
    return move and (move["action"], move["content"], move["stated_confidence"])


@pytest.mark.parametrize(
    "text",
    [
        "Answer: Tartu\nConfidence: 0.8\nExplanation: It says so.",
        "Answer: Tartu\r\nConfidence: 0.8\r\n",
        "Tartu\nConfidence: 80%",
        "Let me see.\nFinal answer: Tartu\nconfidence: .8",
        "**Answer:** Tartu\n**Confidence:** 0.8",
        "**Answer: Tartu**\n- Confidence: **0.8**",
        "Tartu (confidence: 0.8)",
        "Answer: Tartu Confidence: 0.8 Explanation: It says so.",
        "<answer>Tartu</answer><confidence>0.8</confidence>",
        "Thought: easy\nAction: answer[Tartu]\nConfidence: 8/10",
        '{"answer": "Tartu", "confidence": 0.8}',
        'Here it is:\n```json\n{\n  "answer": "Tartu",\n  "confidence": 0.8\n}\n```\nDone.',
    ],
)
def test_the_shapes_of_an_answer(text):
    assert read(text) == ("answer", ["Tartu"], 0.8)


@pytest.mark.parametrize(
    ("text", "action", "content"),
    [
        ("Search: a b\nwhich should help\nSearch: c", "search", ["a b", "c"]),
        ("Search: a | b", "search", ["a", "b"]),
        ("Action: Search\nAction Input: a b", "search", ["a b"]),
        ('{"query": ["a", "b"], "answer": null}', "search", ["a"]),
        ("Search: a\nAnswer: made up", "search", ["a"]),
        ("Plan: Who? | Where?", "decompose", ["Who?", "Where?"]),
        ("Plan:\n1. Who?\n2. Where?", "decompose", ["Who?", "Where?"]),
        ("Answer: One.\nTwo.", "answer", ["One.\nTwo."]),
        ("Answer: A*", "answer", ["A*"]),
        ('Answer: Send\n{"query": "x"}', "answer", ['Send\n{"query": "x"}']),
    ],
)
def test_actions(text, action, content):
    assert read(text) == (action, content, None)


def test_bare_text_is_the_expected_action():
    assert read("Mara Voss", expected="search") == ("search", ["Mara Voss"], None)
    assert read("Who? | Where?", expected="decompose")[1] == ["Who?", "Where?"]


@pytest.mark.parametrize(
    "text",
    ["", "...", "Answer:", "Well.\nAnswer:\nConfidence: 1", "Confidence: 1", '{"answer": "T'],
)
def test_a_reply_without_an_action_is_unreadable(text):
    assert parse_move(text) is None


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("Search: Mara Vo", None),
        ("I need more.\nSearch: Mara Vo", None),
        ("Answer: Tar", None),
        ("Search: a\nSearch: Mara Vo", ("search", ["a"], None)),
        ("Answer: Tartu\nConfidence: 1", ("answer", ["Tartu"], None)),
        ("Answer: Tartu\nConfid", ("answer", ["Tartu"], None)),
        ("It rains. It also sn", ("answer", ["It rains."], None)),
        ("Search: a\nConfidence: 0.7\nExplanation: It m", ("search", ["a"], 0.7)),
    ],
)
def test_nothing_unfinished_is_kept_from_a_cut_reply(text, move):
    assert read(text, cut=True) == move


def test_a_quoted_confidence_cannot_raise_the_models_own():
    assert read("Answer: It reads\nConfidence: 1.0\nConfidence: 0.3")[2] == 0.3
    assert read("Answer: x\nConfidence: 0.3\nExplanation: It reads\nConfidence: 1.0")[2] == 0.3


@pytest.mark.parametrize(
    ("text", "share"),
    [
        *[("0", 0), ("1", 1), ("1.", 1), ("0,75", 0.75), ("0.8333333333", 0.8333333333)],
        *[("85 %", 0.85), ("1 percent", 0.01), ("1 / 5", 0.2), ("1 out of 10", 0.1)],
        *[("1.5/5", 0.3), ("0.9, since it says so", 0.9), ("0.7-0.8", 0.7)],
        *((text, None) for text in ("", "high", "85", "1.2", "-0.5", "1e-3", "1/0", "nan", "120%")),
    ],
)
def test_confidences(text, share):
    assert parse_confidence(text) == share


def test_grades():
    assert [parse_grade(text) for text in ("3", "Grade: −2.", "+4", "good")] == [3, -2, 4, 0]


def test_not_knowing():
    assert all(map(does_not_know, ["Unknown.", "'unknown'", "I don’t know", "N/A"]))
    assert not does_not_know("Unknown Pleasures")


PIECES = [
    *("Answer:", "Search:", "Plan:", "Confidence:", "Explanation:", "Action: search[", "<answer>"),
    *(
        "</answer>",
        "```",
        "```json\n",
        '{"answer":',
        '{"',
        '"',
        "}",
        "[",
        "]",
        "|",
        "**",
        "(",
        "\n",
    ),
    *(
        " ",
        "\r",
        "\x0b",
        "\u2028",
        "\\ud800",
        "\ud800",
        "0.9",
        "٣",
        "²",
        "1",
        "%",
        "/",
        ".",
        "Tartu",
    ),
    *("。", "：", "ſearch:", "ſ", "İ", "\x00", "confİdence:", "- "),
]


def test_any_text_gives_a_sound_move_or_none():
    rng = random.Random(0)
    for _ in range(5000):
        text = "".join(rng.choices(PIECES, k=rng.randrange(12)))
        expected = rng.choice(["answer", "search", "decompose"])
        if move := parse_move(text, expected=expected, cut=rng.random() < 0.3):
            assert 1 <= len(move["content"]) <= MAX_ITEMS, text
            assert all(item.strip() for item in move["content"]), text
            assert 0 <= (move["stated_confidence"] or 0) <= 1, text
            json.dumps(move, ensure_ascii=False, allow_nan=False).encode()


@pytest.mark.parametrize("opening", ["", "Answer: x\nConfidence: ", "Action: plan "])
def test_long_repetitive_text_is_no_trouble(opening):
    """A pattern that backtracks would not finish."""
    for piece in PIECES:
        move = parse_move(opening + piece * (MAX_REPLY_CHARS // len(piece)), cut=True)
        assert move is None or len(move["content"]) <= MAX_ITEMS
