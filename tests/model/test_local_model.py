"""The 135M model, for real. The first run downloads and converts it."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import openai
import pytest
from langchain_core.tracers.context import collect_runs

from surefoot.errors import SurefootError, UsageError
from surefoot.model.local import LocalModel
from surefoot.model.local.server import ensure_server
from surefoot.model.local.source import parse_source

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"


@pytest.fixture
def model():
    return LocalModel(SOURCE, max_tokens=12)


@pytest.fixture
def server():
    return ensure_server(parse_source(SOURCE))


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_a_copy_answers_with_usage_and_logprobs(model):
    settings = {"max_tokens": 30, "temperature": 0, "logprobs": True, "disable_streaming": True}
    reply = model.model_copy(update=settings).invoke(QUESTION)
    assert "Paris" in reply.text
    assert 0 < reply.usage_metadata["output_tokens"] <= 30
    assert all(token["logprob"] <= 0 for token in reply.response_metadata["logprobs"]["content"])


@pytest.mark.parametrize("cap", [1, 2, 5])
@pytest.mark.parametrize("prompt", ["Tell a long story.", "Repeat: 🦜🦜🦜 鸚鵡"])
def test_the_cap_is_never_exceeded(model, prompt, cap):
    reply = model.model_copy(update={"max_tokens": cap}).invoke(prompt)
    assert reply.usage_metadata["output_tokens"] <= cap


def test_the_cap_holds_in_the_middle_of_a_character(model):
    reply = model.invoke("Hi", max_tokens=1, extra_body={"grammar": 'root ::= "🦜"+'})
    assert reply.usage_metadata["output_tokens"] == 1


def test_a_cap_of_zero_is_refused(model):
    with pytest.raises(UsageError, match="at least 1"):
        model.invoke(QUESTION, max_tokens=0)


def test_concurrent_calls_from_threads_and_successive_event_loops(model):
    replies = model.batch([QUESTION] * 3)
    for _ in range(2):
        replies += asyncio.run(model.abatch([QUESTION] * 2))
    assert all("Paris" in reply.text for reply in replies)


def test_streaming(model):
    async def stream():
        return [chunk async for chunk in model.astream(QUESTION)]

    for chunks in list(model.stream(QUESTION)), asyncio.run(stream()):
        assert "Paris" in "".join(chunk.text for chunk in chunks)
        assert any(chunk.usage_metadata for chunk in chunks)


def test_alternating_prefixes_stay_cached(model):
    def ask(topic, question):
        prefix = f"{topic} is the only thing that you talk about. " * 6
        return model.invoke([("system", prefix), ("user", question)], max_tokens=1).usage_metadata

    topics = ["Rain", "Chess", "Bread", "Music"]
    for topic in topics:
        ask(topic, "Why?")
    assert all(ask(t, "How?")["input_token_details"]["cache_read"] > 55 for t in topics)


def test_the_key_is_required_and_never_shown(model, server):
    with collect_runs() as traces:
        reply = model.invoke(QUESTION)
    shown = (model, vars(model), server, server.process.args, reply, vars(traces.traced_runs[0]))
    assert server.key not in repr(shown)
    with pytest.raises(openai.AuthenticationError):
        LocalModel(base_url=server.url).invoke(QUESTION)


def test_base_url_uses_a_running_server(server):
    model = LocalModel("any name", base_url=server.url, api_key=server.key, max_tokens=12)
    assert "Paris" in model.start().invoke(QUESTION).text


def test_a_dead_server_is_replaced(model, server):
    server.process.kill()
    server.process.wait()
    assert "Paris" in asyncio.run(model.ainvoke(QUESTION)).text


def test_a_corrupt_file_fails_in_one_line(tmp_path):
    file = tmp_path / "broken.gguf"
    file.write_text("not a model")
    with pytest.raises(SurefootError, match=r"could not load .*broken\.gguf: .*magic.*\Z"):
        LocalModel(file).invoke(QUESTION)


HOST_APP = f"""
import signal, sys
from surefoot.model.local import LocalModel, server
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell passes on "ignore"
model = LocalModel({SOURCE!r})
model.invoke("Hi", max_tokens=1)
try:
    print(*(s.url for s in server._servers.values()), flush=True)
    model.invoke("Hi", max_tokens=4000, extra_body={{"ignore_eos": True}})
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("ending", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
@pytest.mark.usefixtures("server")
def test_a_host_app_ignores_proxies_stays_silent_and_leaves_no_server(ending, status):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        dead_end = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        names = ["http_proxy", "https_proxy", "OPENAI_PROXY", "OPENAI_BASE_URL", "HF_ENDPOINT"]
        env = os.environ | dict.fromkeys(names, dead_end) | {"no_proxy": "", "NO_PROXY": ""}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", HOST_APP], env=env, **pipes) as app:
            url = app.stdout.readline().strip()
            time.sleep(0.2)
            app.send_signal(signal.Signals[ending])
            assert app.communicate(timeout=30) == ("", "")
            assert app.returncode == status
    deadline = time.monotonic() + 10
    while is_listening(url):
        assert time.monotonic() < deadline
        time.sleep(0.05)
