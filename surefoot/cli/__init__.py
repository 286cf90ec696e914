"""The `surefoot` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from surefoot.cli import ask, calibrate, report, research
from surefoot.cli import eval as evaluate
from surefoot.cli.terminal import plain
from surefoot.errors import SurefootError

COMMANDS = (ask, evaluate, report, research, calibrate)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {plain(message)}\n")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="surefoot", description="Answer questions inside a hard budget.")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except (SurefootError, OSError) as error:
        print(f"surefoot: {plain(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
