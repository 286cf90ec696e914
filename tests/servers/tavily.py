"""A loopback stand-in for Tavily's API that logs every request it receives.

with TavilyServer(script=[429]) as server:
    search = Tavily(api_key=server.api_key, base_url=server.url)
"""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

RESULTS = [
    {"url": "https://example.org/ferry", "title": "Ferry", "content": "The ferry sails at noon."}
]


class Request(NamedTuple):
    path: str
    body: dict
    authorization: str | None


class TavilyServer(ThreadingHTTPServer):
    """`results`: a list of Tavily results, or a function from the query to one.

    `pages`: the text at each URL, for /extract.
    `script`: one entry for each coming request, after which all succeed. An entry is an HTTP
    status, "hang" (never reply), "drop" (close the connection) or "junk" (200, but not JSON).
    """

    api_key = "tvly-loopback-key"
    request_queue_size = 1024

    def __init__(self, results=RESULTS, *, pages=None, script=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.results = results
        self.pages = pages or {}
        self.script = deque(script)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def queries(self):
        return [request.body["query"] for request in self.requests if request.path == "/search"]

    def answer(self, request):
        if request.authorization != f"Bearer {self.api_key}":
            return _failure(401, f"Unauthorized: {request.authorization} is not valid.")
        if request.path == "/extract":
            url = request.body["urls"]
            if url not in self.pages:
                return 200, {"results": [], "failed_results": [{"url": url, "error": "Not found"}]}
            return 200, {"results": [{"url": url, "raw_content": self.pages[url]}]}
        query = request.body["query"]
        if not 1 <= len(query) <= 400:
            return _failure(400, "Query is missing or too long. Max length is 400 characters.")
        results = self.results(query) if callable(self.results) else self.results
        return 200, {"query": query, "results": results[: request.body.get("max_results", 5)]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, body, self.headers["Authorization"])
        self.server.requests.append(request)
        try:
            step = self.server.script.popleft()
        except IndexError:
            step = 200
        match step:
            case "hang":
                self.server.closing.wait()
            case "drop":
                pass
            case "junk":
                self._send(200, "<html>Gateway</html>")
            case status:
                status, reply = self.server.answer(request) if step == 200 else _failure(status)
                self._send(status, json.dumps(reply))

    def _send(self, status, text):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _failure(status, message="Scripted failure."):
    return status, {"detail": {"error": message}}
