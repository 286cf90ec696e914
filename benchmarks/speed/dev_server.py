"""Time for one question through `langgraph dev`, with the in-process model."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean
from typing import Any

import httpx
import psutil

from benchmarks.speed import workload
from benchmarks.speed.tables import print_table
from benchmarks.speed.workload import Case, InstantModel, made_up

QUESTIONS = 4
GRAPHS = {"theirs": "`create_agent` with limits", "ours": "surefoot"}
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}

theirs, ours = workload.limited_agent(InstantModel()), workload.surefoot_agent(InstantModel())


@contextmanager
def dev_server() -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    graphs = {name: f"benchmarks.speed.dev_server:{name}" for name in GRAPHS}
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
    with client, tempfile.TemporaryDirectory() as folder:
        config = {"dependencies": ["."], "graphs": graphs}
        Path(folder, "langgraph.json").write_text(json.dumps(config))
        server = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=folder,
            env=os.environ | OFFLINE | {"PYTHONPATH": str(Path.cwd())},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            wait_until_up(client, server)
            yield client, psutil.Process(server.pid)
        finally:
            server.kill()
            server.wait()


def wait_until_up(client: httpx.Client, server: subprocess.Popen[Any]) -> None:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/ok").is_success:
                return
        time.sleep(0.2)
    raise SystemExit("langgraph dev did not start.")


def ask(client: httpx.Client, server: psutil.Process, graph: str) -> tuple[float, float]:
    """The client's wall seconds and the server's CPU seconds."""
    case = Case(made_up(7))
    wall, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
    result = client.post("/runs/wait", json={"assistant_id": graph, "input": case.input}).json()
    assert result["messages"][-1]["content"].startswith(case.names[-1]), result
    return time.perf_counter() - wall, sum(server.cpu_times()[:2]) - cpu


def main() -> None:
    with dev_server() as (client, server):
        _, *rounds = [[ask(client, server, g) for g in GRAPHS] for _ in range(1 + QUESTIONS)]
    rows = (
        [name, *(f"{1000 * fmean(seconds):.0f}" for seconds in zip(*runs, strict=True))]
        for name, runs in zip(GRAPHS.values(), zip(*rounds, strict=True), strict=True)
    )
    print_table("One question through `langgraph dev`, ms", ["Agent", "Wall", "Server CPU"], rows)


if __name__ == "__main__":
    main()
