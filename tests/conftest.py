"""No test sees a real key, sends a trace, waits out a backoff or writes to the user's cache."""

import asyncio
import os

import pytest

from surefoot.meter import meter

OUTSIDE_SETTINGS = ("OPENAI_", "AZURE_OPENAI_", "TAVILY_", "LANGSMITH_", "LANGCHAIN_", "SUREFOOT_")
KEPT_SETTINGS = ("SUREFOOT_CACHE_DIR", "SUREFOOT_TEST_")


def pytest_configure(config):
    config.addinivalue_line("markers", "local_model: runs a real model, from the user's cache")
    for name in list(os.environ):
        if name.startswith(OUTSIDE_SETTINGS) and not name.startswith(KEPT_SETTINGS):
            del os.environ[name]


@pytest.fixture(autouse=True)
def _private_cache(request, tmp_path_factory, monkeypatch):
    marked = request.node.get_closest_marker("local_model")
    if not marked and request.path.name != "test_local_model.py":
        monkeypatch.setenv("SUREFOOT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def _no_backoff(monkeypatch):
    monkeypatch.setattr(meter, "BACKOFF_SECONDS", 0)


@pytest.fixture(params=["invoke", "ainvoke"])
def call(request):
    """Runs the test once through each: `call(runnable, value)`."""
    if request.param == "invoke":
        return lambda runnable, *args, **kwargs: runnable.invoke(*args, **kwargs)
    return lambda runnable, *args, **kwargs: asyncio.run(runnable.ainvoke(*args, **kwargs))
