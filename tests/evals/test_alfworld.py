"""Needs the `alfworld` extra, and ALFWORLD_DATA set to the folder that holds `json_2.1.1`."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from surefoot.evals.environments import evaluate_in
from surefoot.evals.environments.alfworld import ALFWorld
from surefoot.testing import ScriptedModel
from tests.world import says

pytestmark = pytest.mark.skipif(
    not (find_spec("alfworld") and os.environ.get("ALFWORLD_DATA")),
    reason="needs the alfworld extra and ALFWORLD_DATA",
)

GAME = "pick_and_place_simple-Mug-None-Desk-308/trial_T20190908_125200_737896"


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # TextWorld leaves its game file open.
def test_a_replayed_game_steps_and_is_won(tmp_path):
    games = ALFWorld(Path(os.environ["ALFWORLD_DATA"], "json_2.1.1/valid_unseen"))
    assert len({task.partition("-")[0] for task in games.tasks[:6]}) == 6
    games.tasks = [GAME]
    opening = iter(["fly away", *(f"go to shelf {n}" for n in range(1, 7))])

    def script(request):
        valid = request.prompt.splitlines()[0].removeprefix("Valid actions: ").split(" | ")
        if any('"take mug' in message.text for message in request.messages):
            # The verb for putting down differs between releases.
            wanted = [a for a in valid if "mug" in a and a.endswith(" desk 1")] or ["go to desk 1"]
        else:
            wanted = [a for a in valid if a.startswith("take mug")] or [next(opening)]
        return says(f'Call: do("{wanted[0]}")')

    (row,) = evaluate_in(games, ScriptedModel(script), out=tmp_path, method="react").rows
    assert "Nothing happens" in row["actions"][0]
    assert (row["success"], row["stop_reason"], row["error"]) == (True, "done", None)
