"""`surefoot ask`: one question, its steps as they happen, and its result."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from surefoot.cli.options import (
    add_agent_options,
    check_question,
    model_from,
    search_from,
    settings_from,
)
from surefoot.cli.results import FAILURES, as_json, spend_line
from surefoot.cli.terminal import brief, plain, printable


def register(commands: Any) -> None:
    parser = commands.add_parser("ask", help="answer one question")
    parser.add_argument("question")
    add_agent_options(parser)
    parser.add_argument("--preset", default="surefoot", help="surefoot (default), voi or auq")
    parser.add_argument("--calibration", metavar="FILE", help="a file from `surefoot calibrate`")
    parser.add_argument(
        "--risk",
        metavar="SHARE",
        type=float,
        help="abstain so that at most this share of answers is wrong",
    )
    parser.add_argument("--trace", metavar="FILE", help="save the run as one offline HTML page")
    parser.add_argument("--json", action="store_true", help="print the result alone, as JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    check_question(arguments)
    settings = settings_from(arguments)
    from surefoot.graphs.agent import build_agent
    from surefoot.state.schema import Result

    agent = build_agent(
        model_from(arguments),
        search_from(arguments),
        preset=arguments.preset,
        calibration=arguments.calibration,
        risk=arguments.risk,
        **settings,
    )
    state: dict[str, Any] = {}
    for mode, chunk in agent.stream(
        {"question": arguments.question}, stream_mode=["custom", "values"]
    ):
        if mode == "values":
            state = chunk
        elif not arguments.json:
            print(step_line(chunk), file=sys.stderr, flush=True)
    if arguments.json:
        print(as_json(state, Result.__annotations__))
    else:
        print("\n".join(_report(state)))
    if arguments.trace:
        from surefoot.trace import trace_view

        trace_view(state).save(arguments.trace)
    return int(state["stop_reason"] in FAILURES)


def step_line(event: Mapping[str, Any]) -> str:
    step = event["step"]
    content = brief(" | ".join(step["content"]))
    notes = [] if step["action"] == "answer" else [brief(step["observation"].rstrip("."))]
    if step["confidence"] is not None:
        notes.append(f"confidence {step['confidence']:.2f}")
    if step["reflections"]:
        notes.append("after reflection")
    return f"{event['index'] + 1}. {step['action']}: {content}" + (
        f"  ({', '.join(notes)})" if notes else ""
    )


def _indented(text: str) -> str:
    """Later lines line up under the first, so that none can pass for a line of the report."""
    return f"\n{' ' * len('Confidence: ')}".join(printable(text).splitlines())


def _report(result: Mapping[str, Any]) -> Iterator[str]:
    yield f"\nAnswer:     {_indented(result['answer'] or '(none)')}"
    if result["answer"] is None and result["best_guess"]:
        yield f"Best guess: {_indented(result['best_guess'])}"
    calibration = "calibrated" if result["calibrated"] else "not calibrated"
    yield f"Confidence: {result['confidence']:.2f} ({calibration})"
    for concern in result["concerns"] or ["none"]:
        yield f"Doubt:      {plain(concern)}"
    for citation in result["citations"]:
        source = citation["source"] or citation["title"]
        yield f'Source:     {plain(source)}: "{plain(citation["quote"])}"'
    yield f"Spent:      {spend_line(result)}"
    yield f"Stopped:    {result['stop_reason']}"
