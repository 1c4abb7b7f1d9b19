"""An OpenAI-compatible server on loopback, whose responses a test sets."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from repeng_nb.cama import Condition, Server
from repeng_nb.cama.subjects import ask, settle

PATIENCE = 120  # seconds, which only a failing test uses up


def says(content, finish_reason="stop", **fields):
    return 200, {"choices": [{"message": {"content": content, **fields}, "finish_reason": finish_reason}]}


def fails(status, message):
    return status, {"error": {"message": message}}


def prompt_of(request):
    return request.get("prompt") or request["messages"][-1]["content"]


def adds(request):
    total = str(sum(map(int, re.findall(r"\d+", prompt_of(request))[-2:])))
    return (
        (200, {"choices": [{"text": total, "finish_reason": "stop"}]}) if "prompt" in request else says(total)
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(request | {"path": self.path})
        self.server.headers = self.headers
        status, body = self.server.respond(request)
        sent = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(sent)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(sent)

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.seen, self.respond, self.test_is_over = [], adds, threading.Event()

    def sends(self, *responses):
        """In turn, and then the last for ever."""
        self.respond = lambda _: responses[min(len(self.seen), len(responses)) - 1]

    def hangs(self, _):
        self.test_is_over.wait(PATIENCE)
        return says("late")

    def ask(self, prompts=("1 + 2",), options=(), **settings):
        server = Server("adder", self.url, **dict(options))
        condition = settle(server, Condition(name="x", **settings), prompts)
        seeds = [2**63 + n for n in range(len(prompts))]
        return [reply.text for reply in ask(server, list(prompts), seeds, condition)]
