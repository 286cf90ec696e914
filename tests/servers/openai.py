"""A loopback stand-in for OpenAI's API that keeps its own count, and can misbehave.

with OpenAIServer(["Search: ferry", 429, "Answer: noon"]) as server:
    agent = build_agent(server.model(), search)

It serves chat completions, streamed or not, and Responses. A word counts as a token.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CAP_KEYS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
TOOL_CALL_TOKENS = 8


@dataclass(frozen=True)
class Say:
    """A reply, and what goes wrong with it. Whatever the fault, its tokens are counted.

    `fault`: "hang" (never reply), "drop" (close the connection), "junk" (200, but not JSON),
    "empty" (200, but no choices), "no_usage", "zero_usage", "uncapped" (ignore the cap),
    "torn" (close in mid-body), "unfinished" (end a stream cleanly after its first words, or else as
    "torn"), or "errored" (200, with words and a finish reason of "error").
    `tool_calls`: (name, arguments) pairs.
    """

    text: str = ""
    fault: str | None = None
    thinking: int | None = None
    tool_calls: tuple = ()


@dataclass(frozen=True)
class Refuse:
    status: int
    message: str = "Scripted failure."


@dataclass
class Request:
    path: str
    body: dict
    authorization: str | None
    input_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0

    @property
    def cap(self):
        return next((self.body[key] for key in CAP_KEYS if key in self.body), None)

    @property
    def texts(self):
        turns = self.body.get("messages") or self.body.get("input") or []
        return [_text(turn.get("content")) for turn in turns]

    @property
    def prompt(self):
        """The text of the last message."""
        return self.texts[-1]


class OpenAIServer(ThreadingHTTPServer):
    """`script`: a list whose last entry repeats, or a function of the `Request`.

    An entry is a reply's text, an HTTP status, a `Say` or a `Refuse`.
    `thinking`: hidden tokens before every reply. `honours`: the cap keys that it reads.
    `latency`: seconds before each reply. `count`: the input tokens in a `Request`.
    `output_tokens` is all it generated. `most_committed` is the most that those and the caps of
    the requests in flight ever came to.
    """

    api_key = "sk-loopback-secret"
    request_queue_size = 1024

    def __init__(self, script=("Answer: noon",), *, thinking=0, honours=CAP_KEYS, latency=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.thinking = thinking
        self.honours = honours
        self.latency = latency
        self.count = lambda request: sum(len(text.split()) for text in request.texts)
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self.reset(script)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reset(self, script):
        self.script = [script] if isinstance(script, str | int | Say | Refuse) else script
        self.requests = []
        self.most_committed = 0
        self._committed = 0

    def model(self, **options):
        """The real client, pointed here."""
        from langchain_openai import ChatOpenAI

        defaults = {"model": "loopback", "base_url": self.url, "api_key": self.api_key}
        return ChatOpenAI(**defaults | options)

    @property
    def output_tokens(self):
        return sum(request.output_tokens for request in self.requests)

    @property
    def input_tokens(self):
        return sum(request.input_tokens for request in self.requests)

    def answer(self, request):
        """A `Refuse`, or the `Say` as far as the cap let it get and whether that cut it off."""
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
            self._commit(request.cap or 0)
        self.closing.wait(self.latency)
        outcome = self._generate(request, self._line(request, turn))
        with self._lock:
            self._commit(request.output_tokens - (request.cap or 0))
        return outcome

    def _commit(self, tokens):
        self._committed += tokens
        self.most_committed = max(self.most_committed, self._committed)

    def _line(self, request, turn):
        if request.authorization != f"Bearer {self.api_key}":
            key = str(request.authorization).removeprefix("Bearer ")
            return Refuse(401, f"Incorrect API key provided: {key}.")
        if request.body.get("max_output_tokens", 16) < 16:
            return Refuse(400, "Invalid 'max_output_tokens': integer below minimum value.")
        script = self.script
        line = script(request) if callable(script) else script[min(turn, len(script) - 1)]
        return Say(line) if isinstance(line, str) else Refuse(line) if type(line) is int else line

    def _generate(self, request, line):
        if isinstance(line, Refuse):
            return line
        thinking = self.thinking if line.thinking is None else line.thinking
        words = re.findall(r"\s*\S+", line.text)
        wanted = thinking + len(words) + TOOL_CALL_TOKENS * len(line.tool_calls)
        caps = [request.body[key] for key in self.honours if key in request.body]
        written = wanted if line.fault == "uncapped" else min([wanted, *caps[:1]])
        request.output_tokens = written
        request.reasoning_tokens = min(written, thinking)
        request.input_tokens = self.count(request)
        cut = written < wanted
        text = "".join(words[: max(0, written - thinking)])
        return Say(text, line.fault, tool_calls=() if cut else line.tool_calls), cut


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, body, self.headers["Authorization"])
        match self.server.answer(request):
            case Refuse(status, message):
                self._send(json.dumps({"error": {"message": message, "type": "error"}}), status)
            case Say(fault="hang"), _:
                self.server.closing.wait()
            case Say(fault="drop"), _:
                pass
            case Say(fault="junk"), _:
                self._send("<html>Gateway</html>")
            case Say(fault="empty"), _:
                self._send(json.dumps({"choices": []}))
            case ((Say(fault="unfinished") as said), cut) if body.get("stream"):
                first = next(_chunks(request, said, cut))
                self._send(f"data: {json.dumps(first)}\n\n", kind="text/event-stream")
            case ((Say(fault="torn" | "unfinished") as said), cut):
                first = json.dumps(next(_chunks(request, said, cut)))
                self._send(f"data: {first}\n\n" if body.get("stream") else first[:-9], missing=9)
            case said, cut if self.path.endswith("/responses"):
                self._send(json.dumps(_response(request, said, cut)))
            case said, cut if body.get("stream"):
                events = (f"data: {json.dumps(chunk)}\n\n" for chunk in _chunks(request, said, cut))
                self._send("".join(events) + "data: [DONE]\n\n", kind="text/event-stream")
            case said, cut:
                self._send(json.dumps(_completion(request, said, cut)))

    def _send(self, text, status=200, kind="application/json", missing=0):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text) + missing))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _text(content):
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content)
    return content or ""


def _usage(request, said, read, written):
    if said.fault == "no_usage":
        return None
    counts = said.fault != "zero_usage"
    return {
        read: request.input_tokens,
        written: request.output_tokens * counts,
        "total_tokens": request.input_tokens + request.output_tokens * counts,
        f"{read}_details": {"cached_tokens": 0},
        f"{written}_details": {"reasoning_tokens": request.reasoning_tokens * counts},
    }


def _calls(request, said):
    for index, (name, arguments) in enumerate(said.tool_calls):
        yield (
            f"call_{len(request.texts)}_{index}",
            {
                "name": name,
                "arguments": json.dumps(arguments),
            },
        )


def _completion(request, said, cut):
    calls = [
        {"index": index, "id": id, "type": "function", "function": function}
        for index, (id, function) in enumerate(_calls(request, said))
    ]
    message = {"role": "assistant", "content": said.text, "tool_calls": calls or None}
    finish = "length" if cut else "tool_calls" if calls else "stop"
    finish = "error" if said.fault == "errored" else finish
    return {
        "id": f"chatcmpl-{id(request)}",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": _usage(request, said, "prompt_tokens", "completion_tokens"),
    }


def _chunks(request, said, cut):
    whole = _completion(request, said, cut)
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    [choice] = whole["choices"]
    yield chunk | {"choices": [{"index": 0, "delta": choice["message"]}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if request.body.get("stream_options", {}).get("include_usage"):
        yield chunk | {"choices": [], "usage": whole["usage"]}


def _response(request, said, cut):
    status = "failed" if said.fault == "errored" else "incomplete" if cut else "completed"
    content = [{"type": "output_text", "text": said.text, "annotations": []}]
    message = {"type": "message", "id": "msg", "role": "assistant", "status": status}
    calls = [
        {"type": "function_call", "id": id, "call_id": id, **function}
        for id, function in _calls(request, said)
    ]
    return {
        "id": f"resp_{id(request)}",
        "object": "response",
        "created_at": 0,
        "model": request.body["model"],
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [message | {"content": content}] * bool(said.text) + calls,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(request, said, "input_tokens", "output_tokens"),
    }
