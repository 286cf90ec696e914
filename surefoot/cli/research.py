"""`surefoot research`: a cited report, with progress as it goes and a checkpoint to resume from."""

import argparse
import json
import os
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from surefoot.cli.options import (
    add_agent_options,
    check_question,
    model_from,
    search_from,
    settings_from,
)
from surefoot.cli.results import FAILURES, as_json, spend_line
from surefoot.cli.terminal import brief, plain, printable
from surefoot.errors import UsageError

STAGES = {
    "plan": "Planning",
    "reflect_on_plan": "Reflecting on the plan",
    "investigate": "Researching",
    "read_pages": "Reading pages",
    "write": "Writing",
    "finalize": "Checking citations",
}


def register(commands: Any) -> None:
    parser = commands.add_parser("research", help="write a cited report")
    parser.add_argument("question")
    add_agent_options(parser)
    parser.add_argument(
        "--checkpoint",
        metavar="FILE",
        type=Path,
        help="save progress in this SQLite file; the same command then resumes from it",
    )
    parser.add_argument("--json", action="store_true", help="print the result alone, as JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    check_question(arguments)
    settings = research_settings_from(arguments)
    from surefoot.research.graph import build_researcher
    from surefoot.research.state import Report

    def say(line: str) -> None:
        if not arguments.json:
            print(plain(line), file=sys.stderr, flush=True)

    # The model is left out, so that a run can be resumed on another server.
    job = [arguments.question, arguments.docs and os.path.realpath(arguments.docs), settings]
    thread = uuid5(NAMESPACE_OID, json.dumps(job, sort_keys=True))
    config: Any = {"configurable": {"thread_id": str(thread)}}
    with _checkpointer(arguments.checkpoint) as saver:
        is_saved = saver.get_tuple(config) is not None
        researcher = build_researcher(
            model_from(arguments), search_from(arguments), checkpointer=saver, **settings
        )
        if is_saved:
            say(f"Resuming from {arguments.checkpoint}. Delete it to start again.")
        start = None if is_saved else {"question": arguments.question}
        # "sync" puts each reservation on disk before the call that it pays for.
        for event in researcher.stream(start, config, stream_mode="custom", durability="sync"):
            for line in progress_lines(event):
                say(line)
        result = researcher.get_state(config).values
    if arguments.json:
        print(as_json(result, Report.__annotations__))
    else:
        print(printable(result["report"]), end="")
    for concern in result["concerns"]:
        say(f"Doubt: {concern}")
    say(f"Stopped: {result['stop_reason']}, after {spend_line(result)}")
    return int(result["stop_reason"] in FAILURES)


def research_settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings given, `budget` among them, checked before anything slow starts."""
    from surefoot.research.settings import ResearchSettings

    return settings_from(arguments, ResearchSettings)


def progress_lines(event: Mapping[str, Any]) -> list[str]:
    if event["event"] == "stage":
        return [STAGES[event["stage"]], *(f"- {question}" for question in event["questions"])]
    finding = event["finding"]
    answer = brief(finding["answer"] or "no answer")
    return [f"Section {event['section'] + 1}: {answer} (confidence {finding['confidence']:.2f})"]


@contextmanager
def _checkpointer(path: Path | None) -> Iterator[Any]:
    from filelock import FileLock, Timeout
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.checkpoint.sqlite import SqliteSaver

    if path is None:
        yield InMemorySaver()
        return
    try:
        # Two processes resuming one run would each spend what is left of its budget.
        with (
            FileLock(f"{path}.lock", timeout=0),
            closing(sqlite3.connect(path, check_same_thread=False)) as connection,
        ):
            yield SqliteSaver(connection)
    except Timeout:
        raise UsageError(f"Another run is using the checkpoint {path}.") from None
    except sqlite3.Error as error:
        raise UsageError(f"Cannot use {path} as a checkpoint: {error}.") from None
