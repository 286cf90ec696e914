import pytest

from surefoot.meter import meter
from tests.servers.openai import OpenAIServer


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(meter, "BACKOFF_SECONDS", 0)


@pytest.fixture
def server():
    with OpenAIServer() as running:
        yield running
