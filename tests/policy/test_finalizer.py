import random

import pytest

from surefoot.policy.finalizer import finalize_answer
from surefoot.policy.question import analyse
from surefoot.policy.text import mentions

TEXT = (
    "The writer Mara Voss was born on 3 May 1951. Her fleet has 12 ships, 12 km away, of "
    "thirty-five. Orla is a river. Yesterday Kask left for Lenn College. Jon Reed met Ann Reed."
)
POLAR, CHOICE = "Is Orla a river?", "Which is a river, Orla or Lenn?"
FIRST = "Which came first, Orla or Lenn?"
YEAR, DATE = "In what year was Mara Voss born?", "When was Mara Voss born?"
NUMBER, PERSON = "How many ships does the fleet have?", "Who wrote Grey Tide?"
QUESTIONS = [POLAR, CHOICE, FIRST, YEAR, DATE, NUMBER, PERSON, "Why is Orla a river?"]


def finalized(question, answer, text=TEXT, *, support=1.0, bridge_open=False):
    evidence = [{"source": "", "title": "", "text": text}]
    return finalize_answer(
        analyse(question), answer, evidence, support=support, bridge_open=bridge_open
    )


@pytest.mark.parametrize(
    ("question", "answer", "after", "rule"),
    [
        (POLAR, "Yes, it is.", "yes", "yes_no"),
        ("Is Orla longer than Lenn?", "No, it is shorter.", "no", "yes_no"),
        (CHOICE, "Orla is a river.", "Orla", "two_options"),
        (FIRST, "Lenn came first.", "Lenn", "two_options"),
        (YEAR, "3 May 1951", "1951", "typed_slot"),
        (YEAR, "She was born in 1951.", "1951", "typed_slot"),
        (DATE, "Mara Voss was born on 3 May 1951.", "3 May 1951", "typed_slot"),
        (NUMBER, "The fleet has 12 ships.", "12", "typed_slot"),
        (PERSON, "Voss", "Mara Voss", "completion"),
    ],
)
def test_repairs(question, answer, after, rule):
    repair = {"before": answer, "after": after, "rule": rule, "declined": None}
    assert finalized(question, answer) == repair


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (POLAR, "Yes and no."),
        (POLAR, "No one knows."),
        (CHOICE, "Lenn is a hill."),
        (CHOICE, "Not Lenn."),
        (CHOICE, "Orla and Lenn"),
        (YEAR, "before 1951"),
        (YEAR, "1951 or 1952"),
        (YEAR, "1951-52"),
        (YEAR, "She died in 1951."),
        (YEAR, "She was born in 1960."),
        (DATE, "spring 1951"),
        (NUMBER, "12 km"),
        (NUMBER, "thirty-five"),
        (NUMBER, "<12"),
        (NUMBER, "12+ ships"),
        ("How many ships sailed over the sea?", "over 12"),
        (PERSON, "Reed"),
        (PERSON, "Kask"),
        (PERSON, "Lenn"),
        ("Why was Mara Voss born in Tartu?", "Yes, in 1951."),
    ],
)
def test_no_repair_changes_what_an_answer_says(question, answer):
    repair = finalized(question, answer)
    assert (repair["after"], repair["rule"]) == (answer, None)


@pytest.mark.parametrize(
    ("question", "answer", "state", "reason"),
    [
        (PERSON, "Voss", {"bridge_open": True}, "open_bridge"),
        (PERSON, "Voss", {"support": 0.49}, "missing_support"),
        (FIRST, "Lenn came later.", {}, "comparative"),
        ("How many more ships has Orla than Lenn?", "12 ships", {}, "comparative"),
    ],
)
def test_refusals(question, answer, state, reason):
    repair = finalized(question, answer, **state)
    assert (repair["after"], repair["declined"]) == (answer, reason)


def test_a_repair_only_ever_trims_the_answer_or_completes_it_from_the_evidence():
    rng = random.Random(0)
    pieces = [*TEXT.split(), "yes,", "no", "(", "\\", "*", "\n", "", "강", "1,2.3", "-"]
    repaired = 0
    for _ in range(3000):
        answer = " ".join(rng.choices(pieces, k=rng.randrange(4)))
        repair = finalized(rng.choice(QUESTIONS), answer)
        if repair["rule"]:
            repaired += 1
            source = TEXT if repair["rule"] == "completion" else answer
            assert mentions(source, repair["after"]), repair
    assert repaired


@pytest.mark.parametrize("unit", ["1,", "9", " ", "Voss ", "May ", "-", "a."])
def test_long_repetitive_text_is_no_trouble(unit):
    """A pattern that backtracks would not finish."""
    text = unit * 5000
    for question in QUESTIONS:
        assert finalized(question, text, text)["before"] == text
    assert finalized(PERSON, "Reed", text)["after"] == "Reed"
