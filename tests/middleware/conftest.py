import pytest

from tests.servers.openai import OpenAIServer


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param


@pytest.fixture
def server():
    with OpenAIServer() as running:
        yield running
