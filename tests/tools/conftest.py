import asyncio

import pytest


@pytest.fixture(autouse=True)
def index_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("SUREFOOT_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(params=["invoke", "ainvoke"])
def call(request):
    if request.param == "invoke":
        return lambda runnable, *arguments: runnable.invoke(*arguments)
    return lambda runnable, *arguments: asyncio.run(runnable.ainvoke(*arguments))
