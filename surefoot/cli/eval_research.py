"""`surefoot eval --method research`: an article for each task of DeepResearch Bench."""

import argparse
import sys
from pathlib import Path

from surefoot.cli.options import model_from, search_from
from surefoot.cli.research import research_settings_from
from surefoot.cli.results import FAILURES, spend_line
from surefoot.cli.terminal import plain
from surefoot.errors import UsageError

ARTICLES_FILE = "articles.jsonl"
UNUSED = ("workers", "cache", "calibration", "input_price", "output_price", "tool_price")


def write_research(arguments: argparse.Namespace) -> int:
    from surefoot.evals.research import read_tasks, write_articles
    from surefoot.evals.runner import check_counts
    from surefoot.research.graph import build_researcher

    for name in UNUSED:
        if getattr(arguments, name) is not None:
            raise UsageError(f"--{name.replace('_', '-')} does not go with --method research.")
    check_counts(arguments.limit)
    settings = research_settings_from(arguments)
    tasks = read_tasks(Path(arguments.questions).expanduser())[: arguments.limit]
    out = Path(arguments.out).expanduser() / ARTICLES_FILE
    researcher = build_researcher(model_from(arguments), search_from(arguments), **settings)
    failed = 0
    for task, result in write_articles(researcher, tasks, out):
        failed += result["stop_reason"] in FAILURES
        spend = spend_line(result)
        print(plain(f"Task {task.id}: {result['stop_reason']}, after {spend}"), file=sys.stderr)
    print(plain(f"{len(tasks) - failed} of {len(tasks)} articles are in {out}"))
    if failed:
        print("To retry the others, run the same command again.")
    return int(failed > 0)
