import pytest

from surefoot.policy import markup
from surefoot.policy.replies import MAX_REPLY_CHARS, parse_move


@pytest.mark.parametrize("opening", ["", "Search:\n", "Confidence: ", "Answer: x"])
def test_long_repetitive_text_is_no_trouble(opening):
    """A pattern that backtracks would not finish."""
    for unit in ["*", "*a ", " ", "\n", "- a\n", "1. ", "\nPlan:", "\n-", " [1]", "`", '"', "I "]:
        text = opening + unit * (MAX_REPLY_CHARS // len(unit) - 20)
        text = markup.shielded(markup.only_the_plan(markup.relabelled(text)))
        if move := parse_move(text):
            assert all(markup.as_unknown(markup.tidied(move, short=True))["content"])
