"""A throwaway PostgreSQL on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def database_url():
    programs = _postgres_programs()
    # PostgreSQL refuses to run as root, and pytest's folders are closed to anyone else.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="surefoot-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True)

        password, port = secrets.token_hex(), _free_port()
        Path(folder, "password").write_text(password)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        account = ("--username=surefoot", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *account, "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--options", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://surefoot:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def _postgres_programs():
    # Debian keeps the server's programs off the PATH.
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not initdb:
        pytest.fail("Install PostgreSQL, and put its initdb on the PATH.", pytrace=False)
    return Path(initdb).resolve().parent


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
