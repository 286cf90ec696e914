"""Keep one llama.cpp server per source running for the life of this process.

It runs as a child process, so its logs, signal handlers and crashes stay out of the host app.
"""

import atexit
import json
import secrets
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from surefoot.errors import SurefootError
from surefoot.model.local.source import Source

_WORKER = Path(__file__).with_name("worker.py")


@dataclass(frozen=True)
class Server:
    url: str
    key: str = field(repr=False)
    process: "subprocess.Popen[bytes]"


_servers: dict[Source, Server] = {}
_start_locks: dict[Source, threading.Lock] = {}


def running_server(source: Source) -> Server | None:
    server = _servers.get(source)
    return server if server and server.process.poll() is None else None


def ensure_server(source: Source) -> Server:
    """Return the source's server, starting it if it has not started or has died."""
    with _start_locks.setdefault(source, threading.Lock()):
        if server := running_server(source):
            return server
        from surefoot.model.local.weights import gguf_for  # Needs the `local` extra.

        _servers[source] = _launch(gguf_for(source))
        return _servers[source]


def _launch(model: Path) -> Server:
    key = secrets.token_urlsafe(32)
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-P", str(_WORKER)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            # Ctrl-C in a notebook or REPL should end the call, not unload the model.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        atexit.register(_stop, process)
        try:
            if address := _handshake(process, model, key):
                return Server(f"{address}/v1", key, process)
            process.wait()
            log.seek(0)
            reason = _first_line(log.read()) or f"exit status {process.returncode}"
            raise SurefootError(f"llama.cpp could not load {model}: {reason}")
        except BaseException:
            _stop(process)
            raise


def _handshake(process: "subprocess.Popen[bytes]", model: Path, key: str) -> str | None:
    """Send the settings by pipe, where other users cannot read the key, and await the address."""
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.write(json.dumps({"model": str(model), "key": key}).encode() + b"\n")
    addresses = (line for line in process.stdout if line.startswith(b"http://"))
    return next(addresses, b"").decode().strip() or None


def _first_line(log: bytes) -> str:
    """The cause of a failure: llama.cpp's first error, or the message of a Python traceback."""
    lines = log.decode(errors="replace").splitlines()
    return next((line for line in lines if line and not line.startswith((" ", "Traceback"))), "")


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with process:  # Closes the pipes and reaps the child.
        process.kill()
