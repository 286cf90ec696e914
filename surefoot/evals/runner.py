"""Run one method over a set of questions."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import as_completed
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.runnables.config import ContextThreadPoolExecutor

from surefoot.config import Budget
from surefoot.errors import CredentialsError, UsageError
from surefoot.evals.cache import RecordedModel, ReplyStore, one_question
from surefoot.evals.fingerprints import fingerprint, search_source, short_name
from surefoot.evals.log import FORMAT_VERSION, Attempt, Header, Row, Run, Source, open_log
from surefoot.evals.methods import BASELINES, Method, attempt, build_method, method_settings
from surefoot.evals.questions import Question, parse_questions, read_questions
from surefoot.evals.scoring import score
from surefoot.meter.charges import describe
from surefoot.model.providers import ModelLike, load_model
from surefoot.policy.calibrator import Calibrator, calibrator_for
from surefoot.tools.default import load_search

HOSTED_WORKERS = 4
MAX_WORKERS = 256

PathLike = str | os.PathLike[str]
Job = Callable[[], Row]
Progress = Callable[[Sequence[Row], int], None]


def evaluate(
    questions: PathLike | Iterable[Mapping[str, Any]],
    model: ModelLike,
    search: Any = None,
    *,
    out: PathLike,
    method: str = "surefoot",
    budget: Budget | Mapping[str, float | None] | None = None,
    limit: int | None = None,
    workers: int | None = None,
    cache: PathLike | None = None,
    calibration: PathLike | Calibrator | None = None,
    on_progress: Progress = lambda rows, total: None,
    **settings: Any,
) -> Run:
    """Answer and score the questions, resuming whatever `out` already holds of the same run.

    Args:
        questions: A file, or records such as `{"question": ..., "answer": ...}`.
        model, search, budget, calibration, settings: As for `build_agent`.
        out: The folder for `run.json` and `runs.jsonl`.
        method: One of `METHODS`.
        limit: Take only the first questions. The result has rows for those alone.
        workers: Questions in flight at once: by default 1 for a local model, and otherwise 4.
        cache: A file in which to record model calls, and from which to replay them.
        on_progress: Called with the rows so far and the number due, at first and after each row.
    """
    check_counts(limit, workers)
    source, everything = _load(questions)
    recorded = recorded_model(model, cache)
    backend = load_search(search)
    changes = settings if budget is None else settings | {"budget": budget}
    calibrator = None if calibration is None else calibrator_for(recorded.name, calibration)
    if calibrator:
        if method in BASELINES:
            raise UsageError(f"{method} has no signals to calibrate. Leave the calibration out.")
        changes = calibrator.settings() | changes
    header = new_header(
        method,
        recorded,
        own=method_settings(method, {}, local=recorded.local),
        settings=method_settings(method, changes, local=recorded.local),
        questions=source,
        search=search_source(search, backend),
    )
    if calibrator:  # so that runs under different calibrators are never mixed
        header["model_options"]["calibration"] = fingerprint(calibrator.model_dump())[:8]
    solve = build_method(method, recorded, backend, header["settings"], calibrator)
    jobs = {q.id: partial(_row, q, solve, header, recorded.secrets) for q in everything}
    return run_jobs(jobs, header, recorded, out, limit, workers, on_progress)


def check_counts(limit: int | None, workers: int | None = None) -> None:
    if limit is not None and limit < 1:
        raise UsageError(f"limit must be at least 1, not {limit}.")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise UsageError(f"workers must be from 1 to {MAX_WORKERS}, not {workers}.")


def recorded_model(model: ModelLike, cache: PathLike | None) -> RecordedModel:
    return RecordedModel(load_model(model), None if cache is None else ReplyStore(cache))


def run_jobs(
    jobs: Mapping[str, Job],
    header: Header,
    model: RecordedModel,
    out: PathLike,
    limit: int | None,
    workers: int | None,
    on_progress: Progress,
) -> Run:
    """Of the first `limit` jobs, by id, run those that `out` has no good row for."""
    due = dict(list(jobs.items())[:limit])
    folder = Path(out).expanduser()

    with open_log(folder, header) as log:
        log.forget_failures(due)
        rows = [log.rows[name] for name in due if name in log.rows]
        pending = [job for name, job in due.items() if name not in log.rows]
        if pending:
            model.start()
        on_progress(rows, len(due))

        def logged(job: Job) -> Row:
            log.add(row := job())
            return row

        def report(row: Row) -> None:
            rows.append(row)
            on_progress(rows, len(due))

        _run_all(logged, pending, workers or (1 if model.local else HOSTED_WORKERS), report)
        log.keep(jobs)
        return Run(folder, header, [log.rows[name] for name in due])


def timed_attempt(
    make: Callable[[], Attempt], secrets: Sequence[str]
) -> tuple[Attempt, float, int]:
    """The attempt, its seconds, and how many of its model calls were replayed."""
    started = time.perf_counter()
    with one_question() as tally:
        try:
            made = make()
        except (CredentialsError, UsageError):
            raise  # Every other question would fail in the same way.
        except Exception as error:
            made = attempt([], None, error=describe(error, secrets))
    return made, round(time.perf_counter() - started, 3), tally.replayed


def is_over_budget(made: Attempt, budget: Budget, times: int = 1) -> bool:
    spent: Mapping[str, Any] = made["spent"]
    limits = dict(budget)
    return any(limits[name] is not None and spent[name] > limits[name] * times for name in spent)


def _load(questions: PathLike | Iterable[Mapping[str, Any]]) -> tuple[Source, list[Question]]:
    if isinstance(questions, str | os.PathLike):
        name, loaded = short_name(Path(questions)), read_questions(questions)
    else:
        located = ((f"Record {number}", record) for number, record in enumerate(questions, 1))
        name, loaded = "questions", parse_questions(located)
    return Source(name=name, fingerprint=fingerprint(loaded)), loaded


def new_header(
    method: str,
    model: RecordedModel,
    *,
    own: dict[str, Any],
    settings: dict[str, Any],
    questions: Source,
    search: Source,
) -> Header:
    """`own` is the method's settings before any were changed."""
    return Header(
        version=FORMAT_VERSION,
        model=model.name,
        model_options=json.loads(json.dumps(model.options, default=str)),
        method=method,
        settings=settings,
        changes={k: v for k, v in settings.items() if k != "budget" and v != own[k]},
        questions=questions,
        search=search,
    )


def _run_all(
    run: Callable[[Job], Row],
    jobs: Sequence[Job],
    workers: int,
    report: Callable[[Row], None],
) -> None:
    """On an error or Ctrl-C nothing new starts, and what is in flight, being paid for, finishes."""
    stopped = threading.Event()

    def work(job: Job) -> Row | None:
        try:
            return None if stopped.is_set() else run(job)
        except BaseException:
            stopped.set()
            raise

    with ContextThreadPoolExecutor(workers) as pool:
        try:
            for future in as_completed([pool.submit(work, job) for job in jobs]):
                if row := future.result():
                    report(row)
        finally:
            stopped.set()


def _row(question: Question, solve: Method, header: Header, secrets: Sequence[str]) -> Row:
    made, seconds, replayed = timed_attempt(partial(solve, question.text), secrets)
    over_budget = is_over_budget(made, Budget(**header["settings"]["budget"]))
    em, f1 = score(None if over_budget else made["answer"], question.gold)
    return Row(
        id=question.id,
        question=question.text,
        gold=list(question.gold),
        method=header["method"],
        **made,
        em=em,
        f1=f1,
        over_budget=over_budget,
        seconds=seconds,
        replayed=replayed,
    )
