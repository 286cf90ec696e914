"""`surefoot report`: compare runs of `surefoot eval`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from surefoot.cli.eval import add_price_options, prices_from
from surefoot.cli.terminal import plain, printable

REPORT_FILE = "report.md"
CHART_FILE = "quality.png"


def register(commands: Any) -> None:
    parser = commands.add_parser("report", help="compare runs, and draw quality against budget")
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="+", help="a run's folder, or a folder of them")
    add("--reference", metavar="NAME", help="the row to compare with (rag, or else the first)")
    add(
        "--out",
        metavar="DIR",
        type=Path,
        help=f"where to write {REPORT_FILE} and the charts (the first DIR)",
    )
    add_price_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from surefoot.evals.chart import draw, draw_confidence
    from surefoot.evals.comparison import find_runs
    from surefoot.evals.report import report

    runs = find_runs(arguments.folders)
    text = printable(report(runs, arguments.reference, prices_from(arguments)))
    print(text, end="")
    out = (arguments.out or Path(arguments.folders[0])).expanduser()
    out.mkdir(parents=True, exist_ok=True)
    (out / REPORT_FILE).write_text(text, encoding="utf-8")
    draw(runs, out / CHART_FILE)
    written = [out / REPORT_FILE, out / CHART_FILE, *draw_confidence(runs, out)]
    print(plain(f"Wrote {', '.join(map(str, written))}"), file=sys.stderr)
    return 0
