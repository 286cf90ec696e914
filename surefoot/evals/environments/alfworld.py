"""ALFWorld (arXiv 2010.03768) in text mode, on its own engine."""

import json
import os
import random
import threading
from collections import defaultdict
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any

from surefoot.errors import UsageError
from surefoot.evals.environments import guides
from surefoot.evals.environments.base import Observation
from surefoot.evals.fingerprints import short_name

GAME_FILE = "game.tw-pddl"
BANNER = "-= Welcome to TextWorld, ALFRED! =-"
GO = "go to "

_engine = threading.Lock()  # its parser and its planner keep global state


class ALFWorld:
    """The games under one split's folder, such as `json_2.1.1/valid_seen`."""

    guide = guides.ALFWORLD

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if find_spec("alfworld") is None:
            raise UsageError("ALFWorld needs an extra: pip install 'surefoot[alfworld]'.")
        self._folder = Path(folder).expanduser()
        self.name = f"alfworld {short_name(self._folder)}"
        by_type: dict[str, list[str]] = defaultdict(list)
        for file in filter(_is_playable, sorted(self._folder.glob(f"*/*/{GAME_FILE}"))):
            task = file.parent.relative_to(self._folder).as_posix()
            by_type[task.partition("-")[0]].append(task)
        if not by_type:
            raise UsageError(f"{folder} has no ALFWorld games. Name a split, such as valid_seen.")
        for tasks in by_type.values():
            random.Random(0).shuffle(tasks)
        # The task types take turns, so that a short run covers them all.
        self.tasks = [task for turn in zip_longest(*by_type.values()) for task in turn if task]

    def game(self, task: str) -> "_Game":
        return _Game(self._folder / task / GAME_FILE)


class _Game:
    def __init__(self, file: Path) -> None:
        with _engine:
            import textworld
            from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

            wanted = textworld.EnvInfos(won=True, admissible_commands=True)
            self._game = textworld.start(str(file), wanted, wrappers=[AlfredDemangler()])

    def reset(self) -> Observation:
        with _engine:
            return _observed(self._game.reset())

    def step(self, action: str) -> Observation:
        with _engine:
            return _observed(self._game.step(" ".join(action.lower().split()))[0])


def _observed(state: Any) -> Observation:
    text, won = state.feedback.removeprefix(BANNER).strip(), bool(state["won"])
    # The task lists the places already, and there are dozens.
    here = [action for action in state["admissible_commands"] if not action.startswith(GO)]
    return Observation(text, [*here, f"{GO}<place>"], reward=float(won), done=won)


def _is_playable(file: Path) -> bool:
    """ALFWorld's own loader leaves the same games out."""
    kind = file.parent.parent.name
    try:
        is_solvable = json.loads(file.read_bytes()).get("solvable")
    except (ValueError, AttributeError):
        raise UsageError(f"{file} is not an ALFWorld game.") from None
    return bool(is_solvable) and "movable" not in kind and "Sliced" not in kind
