import json

import pytest

from surefoot import UsageError
from surefoot.cli import eval as evaluate
from surefoot.cli import main
from surefoot.evals.environments import METHODS, Guide, Observation, evaluate_in
from surefoot.evals.environments.webshop import WebShop
from surefoot.testing import ScriptedModel
from tests.world import says


class Corridor:
    """Two steps forward win."""

    name = "corridor"
    guide = Guide("Doors lie ahead.")
    tasks = ("a", "b")

    def __init__(self):
        self.taken = []

    def game(self, task):
        return self

    def reset(self):
        self.place = 0
        return Observation("Reach the door.", ["forward 0", "wait"])

    def step(self, action):
        self.taken.append(action)
        self.place += action == f"forward {self.place}"
        won = self.place == 2
        return Observation(f"At {self.place}.", [f"forward {self.place}", "wait"], won, won)


def do(action, request, confidence=0.9):
    move = f'Call: do("{action}")'
    return says(move, confidence) if "Confidence" in request.messages[0].text else move


def first_valid(request, confidence=0.9):
    return do(request.prompt.rpartition("Valid actions: ")[2].split(" | ")[0], request, confidence)


def play(script, out, environment=None, **options):
    model = ScriptedModel(script)
    options = {"limit": 1, "workers": 1} | options
    return evaluate_in(environment or Corridor(), model, out=out, **options).rows, model


CALLS_A_STEP = {"surefoot": 4, "auq": 10, "reflection-only": 10, "cot-sc": 4, "self-reflection": 2}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_sees_the_valid_actions_and_stops_when_the_game_does(method, tmp_path):
    corridor = Corridor()
    (row,), model = play(lambda r: first_valid(r, 0.5), tmp_path, corridor, method=method)
    assert corridor.taken == ["forward 0", "forward 1"]
    assert (row["success"], row["steps"], row["stop_reason"]) == (True, 2, "done")
    assert row["model_calls"] == len(model.requests) == 2 * CALLS_A_STEP.get(method, 1)
    rules, *_, earlier, _ = model.requests[-1].messages
    assert rules.text.startswith("Doors lie ahead.")
    assert 'Call: do({"action": "forward 0"})' in earlier.text
    remembers = "Confidence: 0." in earlier.text
    assert remembers == (method in ("surefoot", "auq", "memory-only"))


def test_self_consistency_takes_the_commonest_action(tmp_path):
    replies = iter(["wait", "wait", "forward 0", "forward 0"])
    corridor, budget = Corridor(), {"tool_calls": 1}
    (row,), _ = play(
        lambda r: do(next(replies), r), tmp_path, corridor, method="cot-sc", budget=budget
    )
    assert corridor.taken == ["forward 0"]
    assert (row["step_confidences"], row["stop_reason"]) == ([2 / 3], "tool_budget")


def test_a_stalled_episode_pays_for_no_closing_answer(tmp_path):
    (row,), _ = play(lambda r: do("wait", r), tmp_path, method="react")
    assert (row["stop_reason"], row["steps"], row["model_calls"]) == ("stalled", 7, 7)


def test_reflexion_tries_again_with_its_lesson_and_pays_for_both(tmp_path):
    def script(request):
        if "Valid actions" not in request.prompt:
            return "Keep moving."
        has_learnt = any("Keep moving." in message.text for message in request.messages)
        return first_valid(request) if has_learnt else do("wait", request)

    (row,), _ = play(script, tmp_path, method="reflexion", budget={"tool_calls": 3})
    assert (row["success"], row["trials"], row["steps"], row["model_calls"]) == (True, 2, 5, 6)
    assert not row["over_budget"]


def test_a_run_resumes_and_retries_a_task_whose_environment_broke(tmp_path):
    broken = Corridor()
    broken.step = lambda action: 1 / 0
    (row,), _ = play(first_valid, tmp_path, broken, budget={"tool_calls": 2})
    assert "ZeroDivisionError" in row["error"]
    play(first_valid, tmp_path, budget={"tool_calls": 2})
    rows, model = play(first_valid, tmp_path, limit=2, budget={"tool_calls": 2})
    assert [row["success"] for row in rows] == [True, True]
    assert len(model.requests) == 2
    with pytest.raises(UsageError, match="method"):
        play(first_valid, tmp_path, method="react")


def product(asin, title, price, attributes, category="Home › Kitchen › Cups", **options):
    record = {"asin": asin, "Title": title, "pricing": [price], "options": options}
    record |= {"Attributes": attributes, "Description": "Made in Korvik.", "BulletPoints": []}
    return {"contents": title, "product": record | {"query": asin, "product_category": category}}


@pytest.fixture
def shop(tmp_path):
    products = [
        product("MUG", "Steel travel mug", 12, ["leak proof", "steel"], color=["teal"]),
        product("CUP", "Gilded steel cup", 900, [], color=["teal", "red"]),
        product("HOSE", "Garden hose", 5, ["leak proof"], "Garden › Watering"),
        *(product(f"PEG{n}", "Tent peg", 1, []) for n in range(11)),
    ]
    goal = {"instruction": "Find me a mug", "instruction_attributes": ["leak proof", "steel"]}
    (tmp_path / "documents.jsonl").write_text("\n".join(map(json.dumps, products)))
    (tmp_path / "items_ins.json").write_text(json.dumps({"MUG": goal, "CUP": {}}))
    return tmp_path


def visit(shop, *actions):
    game = WebShop(shop).game("MUG")
    return [game.reset(), *map(game.step, actions)][-1]


@pytest.mark.parametrize(
    ("clicks", "reward"),
    [
        (["MUG", "teal"], 1),
        (["mug", "teal", "description", "< prev"], 1),
        (["mug"], 3 / 4),
        (["cup", "teal", "< prev", "mug"], 3 / 4),  # a choice does not carry over
        (["cup", "teal"], 2 / 4),  # steel by its title, and the colour
        (["cup", "teal", "red"], 1 / 4),
        (["hose"], 0),  # cheap and leak proof, but another kind of thing
    ],
)
def test_webshop_rewards_what_was_bought(shop, clicks, reward):
    last = visit(shop, "search[steel hoses]", *(f"click[{name}]" for name in [*clicks, "Buy Now"]))
    assert (last.reward, last.done) == (reward, True)


def test_webshop_pages_and_refusals(shop):
    assert "Find me a mug with color: teal, and price lower than" in visit(shop).text
    assert "click[next >]" in visit(shop, "search[peg]").actions
    assert visit(shop, "search[peg]", "click[next >]", "click[next >]").text.count("Tent") == 1
    assert visit(shop, "search[peg]", "search[mug]").text == "Invalid action."
    assert "0 results" in visit(shop, 'search[":*(]').text
    assert visit(shop, "click[buy now]") == Observation("Invalid action.", ["search[<words>]"])
    (shop / "documents.jsonl").write_text('{"contents": ""}')
    with pytest.raises(UsageError, match="product: Field required"):
        WebShop(shop)


def test_webshop_from_the_command_line(shop, monkeypatch, capsys):
    actions = ["search[mug]", "click[mug]", "click[teal]", "click[buy now]"]
    model = ScriptedModel([says(f'Call: do("{action}")') for action in actions])
    monkeypatch.setattr(evaluate, "model_from", lambda _: model)
    out = str(shop / "run")
    assert main(["eval", str(shop), "--environment", "webshop", "--out", out]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    for part in ("Success: 1.000", "Reward: 1.000", "Mean steps: 4.00", "Per success", "min ECE"):
        assert part in printed
    assert main(["report", out]) == 0
    assert "share of successes" in capsys.readouterr().out
