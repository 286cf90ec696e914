import pytest

from surefoot import Tavily
from tests.servers.openai import OpenAIServer
from tests.servers.tavily import TavilyServer
from tests.world import FACTS, follows_chain


def _closest_fact(query):
    title = next((title for title in FACTS if title in query), None)
    found = {"title": title, "url": f"https://example.org/{title}", "content": FACTS.get(title)}
    return [found] if title else []


@pytest.fixture
def openai():
    with OpenAIServer(follows_chain(2)) as server:
        yield server


@pytest.fixture
def tavily():
    with TavilyServer(_closest_fact) as server:
        yield server


@pytest.fixture
def web(tavily):
    return Tavily(api_key=tavily.api_key, base_url=tavily.url)
