"""Run one method over an environment's tasks, with the runner and the log that questions use."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from surefoot.config import Budget
from surefoot.errors import UsageError
from surefoot.evals import runner
from surefoot.evals.environments.base import Environment, Guide
from surefoot.evals.environments.episode import Episode
from surefoot.evals.environments.methods import method_named, settings_of
from surefoot.evals.fingerprints import fingerprint
from surefoot.evals.log import EpisodeRow, Run, Source
from surefoot.model.providers import ModelLike


def evaluate_in(
    environment: Environment,
    model: ModelLike,
    *,
    out: runner.PathLike,
    method: str = "surefoot",
    budget: Budget | Mapping[str, int | None] | None = None,
    limit: int | None = None,
    workers: int | None = None,
    cache: runner.PathLike | None = None,
    on_progress: runner.Progress = lambda rows, total: None,
    **settings: Any,
) -> Run:
    """Play the tasks, resuming whatever `out` holds of the same run. Arguments are as `evaluate`'s.

    A tool call is one action, so `budget` sets the step limit.
    """
    runner.check_counts(limit, workers)
    chosen, tasks = method_named(method), list(environment.tasks)
    if not tasks or len(set(tasks)) < len(tasks):
        raise UsageError(f"{environment.name} must have tasks, each with an id of its own.")
    recorded = runner.recorded_model(model, cache)
    changes = settings if budget is None else settings | {"budget": budget}
    in_force = settings_of(chosen, changes, local=recorded.local)
    guide: Guide = getattr(environment, "guide", Guide())
    rules = [type(environment).__name__, guide]
    header = runner.new_header(
        method,
        recorded,
        own=settings_of(chosen, {}, local=recorded.local).model_dump(mode="json"),
        settings=in_force.model_dump(mode="json"),
        questions=Source(name=environment.name, fingerprint=fingerprint(tasks)),
        search=Source(name=environment.name, fingerprint=fingerprint(rules)),
    )

    def row(task: str) -> EpisodeRow:
        episode = Episode(chosen, recorded, in_force)
        made, seconds, replayed = runner.timed_attempt(
            lambda: episode.play(environment.game(task), guide), recorded.secrets
        )
        over_budget = runner.is_over_budget(made, in_force.budget, times=episode.trials)
        reward = 0.0 if over_budget else float(episode.reward)
        return EpisodeRow(
            id=task,
            question=episode.goal,
            gold=[],
            method=method,
            **made,
            success=reward >= 1,
            reward=reward,
            steps=episode.steps,
            trials=episode.trials,
            em=float(reward >= 1),
            f1=reward,
            over_budget=over_budget,
            seconds=seconds,
            replayed=replayed,
        )

    jobs = {task: partial(row, task) for task in tasks}
    return runner.run_jobs(jobs, header, recorded, out, limit, workers, on_progress)
