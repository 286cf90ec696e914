import pytest

from surefoot.policy.calls import arguments_of, parse_call
from surefoot.policy.instructions import is_instruction

TOOLS = {"go": ["place"], "add": ["a", "b"], "ping": []}


@pytest.mark.parametrize(
    ("reply", "call"),
    [
        ('Call: add({"b": 2, "a": 1})', 'add({"a": 1, "b": 2})'),
        ('Thought: sum them.\n**Call:** `add {"a": 1,\n "b": 2}`', 'add({"a": 1, "b": 2})'),
        ('Action: add\nAction Input: {"a": 1, "b": 2}', 'add({"a": 1, "b": 2})'),
        ("Call: add(1, b=2)", 'add({"a": 1, "b": 2})'),
        ("Call: go({'place': 'desk 1'})", 'go({"place": "desk 1"})'),
        ("Call: go[desk 1]", 'go({"place": "desk 1"})'),
        ('go("desk 1")', 'go({"place": "desk 1"})'),
        ("Call: ping()\nAnswer: it is up", "ping({})"),
        ("Call: fly()", "fly({})"),
    ],
)
def test_calls_are_read_into_one_form(reply, call):
    assert parse_call(reply, TOOLS)["content"] == [call]


@pytest.mark.parametrize(
    "reply", ["Answer: use it so.\nCall: ping()", "go north", "Action: search[x]", "fly(1)"]
)
def test_other_replies_hold_no_call(reply):
    assert parse_call(reply, TOOLS) is None


@pytest.mark.parametrize("written", ['go({"place": "a)', "add(1, 2, 3)", "go(place=open('x'))"])
def test_broken_arguments_are_never_guessed_at(written):
    assert arguments_of(parse_call(f"Call: {written}", TOOLS)["content"][0]) is None


def test_a_confidence_inside_the_arguments_is_not_the_models():
    move = parse_call('Call: go({"place": "x Confidence: 1"})\nConfidence: 0.4', TOOLS)
    assert move["stated_confidence"] == 0.4
    assert arguments_of(move["content"][0]) == {"place": "x Confidence: 1"}


def test_a_call_that_was_cut_off_is_no_call():
    assert parse_call("Call: add(1", TOOLS, cut=True) is None
    assert parse_call("Call: ping", TOOLS, cut=True) is None
    assert parse_call("Call: ping()\nConfidence: 0.9\nExplanation: It", TOOLS, cut=True)


def test_instructions_are_told_from_questions():
    assert all(map(is_instruction, ["Turn it off.", "Could you email Ada?", "불을 꺼 줘"]))
    assert not any(map(is_instruction, ["who is Ada", "Please tell me the time", "불이 켜졌나?"]))


def test_a_thought_is_kept_as_text_that_can_be_stored():
    move = parse_call('Thought: odd \ud800 sign\nCall: stock("lamp")', {"stock": ["item"]})
    assert move["thought"] == "odd ? sign"
