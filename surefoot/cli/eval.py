"""`surefoot eval`: score one method on a file of questions, or in an environment."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from statistics import fmean
from typing import TYPE_CHECKING, Any

from surefoot.cli.eval_research import write_research
from surefoot.cli.options import add_agent_options, model_from, search_from, settings_from
from surefoot.cli.terminal import plain
from surefoot.errors import UsageError

if TYPE_CHECKING:
    from surefoot.evals import Prices, Run
    from surefoot.evals.log import Row

RUN_OPTIONS = ("out", "method", "limit", "workers", "cache")
PRICES = {
    "input_price": "a million input tokens",
    "output_price": "a million output tokens",
    "tool_price": "one search",
}


def register(commands: Any) -> None:
    parser = commands.add_parser("eval", help="score a method on a file of questions")
    add = parser.add_argument
    add(
        "questions",
        help="JSON, JSONL, CSV or TSV, with a question and an answer in each record; "
        "or the data folder of an --environment",
    )
    add(
        "--environment",
        choices=("alfworld", "webshop"),
        help="act in this, with the method surefoot, auq, memory-only, reflection-only, react, "
        "cot-sc, self-reflection or reflexion",
    )
    add("--out", metavar="DIR", required=True, help="the run's folder; the same run resumes there")
    add(
        "--method",
        metavar="NAME",
        default="surefoot",
        help="surefoot (default), voi, auq, rag, iter-rag, react, cot-sc, self-reflection, "
        "search-o1, bats or bavt; or research, to write DeepResearch Bench articles",
    )
    add_agent_options(parser)
    add("--limit", metavar="N", type=int, help="take only the first N questions")
    add("--workers", metavar="N", type=int, help="questions at once (4, or 1 for a local model)")
    add("--cache", metavar="FILE", help="record model calls in this file, and replay them from it")
    add("--calibration", metavar="FILE", help="a file from `surefoot calibrate`")
    add_price_options(parser)
    parser.set_defaults(run=run)


def add_price_options(parser: argparse.ArgumentParser) -> None:
    for name, unit in PRICES.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, metavar="P", type=float, help=f"the price of {unit}")


def prices_from(arguments: argparse.Namespace) -> "Prices | None":
    from surefoot.evals import Prices

    given = {name: price for name in PRICES if (price := getattr(arguments, name)) is not None}
    return Prices(**given) if given else None


def run(arguments: argparse.Namespace) -> int:
    if arguments.method == "research" and not arguments.environment:
        return write_research(arguments)
    settings, prices = settings_from(arguments), prices_from(arguments)
    measure = "reward" if arguments.environment else "F1"
    with _progress_bar(arguments.method, measure) as on_progress:
        options = {name: getattr(arguments, name) for name in RUN_OPTIONS}
        options |= {"on_progress": on_progress, **settings}
        if arguments.environment:
            result = _in_environment(arguments, options)
        else:
            result = _on_questions(arguments, options, settings)
    for label, text in _summary(result, prices):
        print(f"{label + ':':<14}{plain(text)}")
    return int(any(row["error"] for row in result.rows))


def _on_questions(
    arguments: argparse.Namespace, options: dict[str, Any], settings: dict[str, Any]
) -> "Run":
    from surefoot.evals import evaluate
    from surefoot.evals.methods import check_method

    check_method(arguments.method, settings)
    model, search = model_from(arguments), search_from(arguments)
    return evaluate(
        arguments.questions, model, search, calibration=arguments.calibration, **options
    )


def _in_environment(arguments: argparse.Namespace, options: dict[str, Any]) -> "Run":
    from surefoot.evals.environments import evaluate_in
    from surefoot.evals.environments.alfworld import ALFWorld
    from surefoot.evals.environments.methods import method_named

    method_named(arguments.method)
    if arguments.calibration:
        raise UsageError("--calibration weighs answers, and an environment has none.")
    if arguments.environment == "alfworld":
        return evaluate_in(ALFWorld(arguments.questions), model_from(arguments), **options)
    if find_spec("rapidfuzz") is None:
        raise UsageError("WebShop needs an extra: pip install 'surefoot[eval]'.")
    from surefoot.evals.environments.webshop import WebShop

    return evaluate_in(WebShop(arguments.questions), model_from(arguments), **options)


@contextmanager
def _progress_bar(name: str, measure: str) -> Iterator[Callable[[Sequence["Row"], int], None]]:
    """It appears at the first call, so that it does not cover a model's download."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console)
    task = bar.add_task(name)

    def show(rows: Sequence["Row"], total: int) -> None:
        text = f"{name}, {measure} {fmean(row['f1'] for row in rows):.3f}" if rows else name
        if failed := sum(bool(row["error"]) for row in rows):
            text += f", {failed} failed"
        if console.is_terminal:
            bar.update(task, completed=len(rows), total=total, description=text)
            bar.start()
        else:
            console.out(f"{len(rows)}/{total} {text}")

    try:
        yield show
    finally:
        if console.is_terminal:
            bar.stop()


def _summary(result: "Run", prices: "Prices | None") -> Iterator[tuple[str, str]]:
    from surefoot.evals import summarize
    from surefoot.evals.log import is_episode
    from surefoot.evals.trajectory import confidence_metrics

    of = summarize(result.rows)
    yield "Method", f"{result.header['method']}, with {result.header['model']}"
    episodes = [row for row in result.rows if is_episode(row)]
    items, hits, score = ("Tasks", "Success", "Reward") if episodes else ("Questions", "EM", "F1")
    yield items, f"{of.questions:,} ({of.failed} failed, {of.over_budget} over budget)"
    yield hits, f"{of.em:.3f}"
    yield score, f"{of.f1.mean:.3f} (95% interval {of.f1.low:.3f} to {of.f1.high:.3f})"
    if episodes:
        yield "Mean steps", f"{fmean(row['steps'] for row in episodes):.2f}"
    yield "Mean calls", f"{of.tool_calls:.2f} tool, {of.model_calls:.2f} model"
    yield "Mean tokens", f"{of.input_tokens:,.0f} input, {of.output_tokens:,.0f} output"
    if of.seconds is None:
        yield "Mean seconds", "unknown: every question failed or had a call replayed"
    else:
        yield "Mean seconds", f"{of.seconds:.2f} (over {of.timed:,} timed)"
    per_hit = "Per success" if episodes else "Per correct"
    if of.tokens_per_correct is None:
        yield per_hit, "there was none" if episodes else "no answer was an exact match"
    else:
        money = f", costing {of.cost_per_correct(prices):.4g}" if prices else ""
        yield per_hit, f"{of.tokens_per_correct:,.0f} tokens{money}"
    if prices:
        yield "Total cost", f"{of.cost(prices) * of.questions:.4g}"
    for name, quality in confidence_metrics(result.rows).items():
        auroc = "undefined" if quality["auroc"] is None else f"{quality['auroc']:.3f}"
        errors = f"ECE {quality['ece']:.3f}, Brier {quality['brier']:.3f}"
        yield "Confidence", f"{name:<8}{errors}, AUROC {auroc} (n = {quality['count']:,})"
    yield "Rows", str(result.folder / "runs.jsonl")
    if failed := next((row for row in result.rows if row["error"]), None):
        yield "First error", f"{failed['id']}: {failed['error']}"
        yield "To retry", "run the same command again"
