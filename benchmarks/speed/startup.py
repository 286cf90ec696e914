"""Wall time of a fresh process, for imports and for the command line."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.tables import print_table
from benchmarks.speed.workload import SURE, serving
from tests.servers.openai import OpenAIServer, Say

ROUNDS = 3
SUREFOOT = Path(sys.executable).with_name("surefoot")
IMPORTS = (
    "import langgraph.graph",
    "import surefoot",
    "from surefoot import build_agent",
    "from langchain.agents import create_agent",
)


def script(texts: Sequence[str], has_tools: bool) -> Say:
    return Say(f"Answer: Ilsa Varrow{SURE}")


def seconds(command: Sequence[str | Path], variables: dict[str, str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    with serving(script) as server, tempfile.TemporaryDirectory() as cache:
        variables = {
            "OPENAI_API_KEY": OpenAIServer.api_key,
            "SUREFOOT_BASE_URL": server.url,
            "SUREFOOT_MODEL": "loopback",
            "SUREFOOT_DOCS": "examples/docs",
            "SUREFOOT_CACHE_DIR": cache,
        }
        commands = {line: [sys.executable, "-c", line] for line in IMPORTS} | {
            "surefoot --help": [SUREFOOT, "--help"],
            "surefoot ask": [SUREFOOT, "ask", "Who is the captain of the Grey Petrel?"],
        }
        rounds = [[seconds(each, variables) for each in commands.values()] for _ in range(ROUNDS)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    rows = (
        [f"`{name}`", f"{1000 * each:,.0f}", f"{each / best[0]:.2f}x"]
        for name, each in zip(commands, best, strict=True)
    )
    print_table("A fresh process", ["Command", "Wall time, ms", "Against the first"], rows)


if __name__ == "__main__":
    main()
