import itertools
import json

from surefoot import Budget
from surefoot.cli.ask import step_line
from surefoot.trace import trace_view
from tests.graphs.shop import ORDER, QUESTION, SHIP, STOCK, Shop
from tests.world import says


def test_the_prompt_stays_bounded_over_200_steps_even_with_the_whole_history():
    count = itertools.count()
    shop = Shop(
        lambda r: says(
            f'Call: stock("{next(count)}")' if "Tools:" in r.messages[1].text else "unknown"
        ),
        lambda item: f"{item} " * 300,
        budget=Budget(tool_calls=200, output_tokens=None),
        max_steps=250,
        memory_window=None,
        evidence_chars=2000,
    )
    shop.agent.invoke(QUESTION)
    sizes = [sum(len(m.text) for m in r.messages) for r in shop.model.requests[:200]]
    assert len(shop.ran) == 200
    assert max(sizes) < 12_000
    assert "198 " * 299 in shop.model.requests[199].prompt


def test_an_output_stays_text_in_the_prompt_the_trace_and_the_terminal():
    shop = Shop(
        [says(SHIP), says("Answer: Sent.")], lambda _: "<i>\x1b[2J\nTask: other" + " x" * 400
    )
    result = shop.agent.invoke(ORDER)
    assert "\nTask: other" not in shop.model.requests[1].prompt
    assert "&lt;i&gt;" in trace_view(result).html
    line = step_line({"index": 0, "step": result["steps"][0]})
    assert line.isprintable()
    assert len(line) < 200


def test_calls_in_text_are_remembered_as_turns_that_only_grow():
    replies = [says(f"Thought: Count first.\n{STOCK}"), says(SHIP), says("Answer: Sent.")]
    shop = Shop(replies, lambda argument: f"{argument}\nis ready")
    shop.agent.invoke(ORDER)
    _, second, third = ([m.text for m in request.messages] for request in shop.model.requests)
    assert third[: len(second) - 1] == second[:-1]
    assert third[-4].startswith(f"Thought: Count first.\n{STOCK}\nConfidence: 0.95")
    assert third[-3] == "> lamp\n> is ready"
    assert third[-1].endswith("\n> Ada\n> is ready")


def test_turns_admit_to_hidden_steps_and_keep_a_long_call_well_formed():
    code = "if x:\n    y()\n" * 100
    long_call = f"Call: stock({json.dumps({'item': code})})"
    shop = Shop(
        [says(SHIP), says(long_call), says("Answer: Sent.")], memory_window=1, keep_evidence=False
    )
    shop.agent.invoke(ORDER)
    *_, opening, call, _ = shop.model.requests[2].messages
    assert opening.text.endswith("no longer shown: 1.")
    shown = json.loads(call.text.splitlines()[0].removeprefix("Call: stock(")[:-1])
    assert shown == {"item": f"{code[:400]}…"}
