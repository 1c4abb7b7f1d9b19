"""Finding models on the Hub, against a stand-in for it on this machine."""

import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest

COMMIT = "c0ffee" + "0" * 34
SCRIPT = """
import json, os
from repeng_nb.activations import load_model, open_model
from repeng_nb.errors import UserError
from urllib.request import urlopen
def attempt(step, load, name):
    urlopen(f"{os.environ['HF_ENDPOINT']}/step/{step}")
    try:
        return load(name).revision
    except UserError as error:
        return str(error)
steps = [("open", open_model, "a/tiny"), ("load", load_model, "a/tiny"), ("again", load_model, "a/tiny")]
steps += [(name, open_model, f"a/{name}") for name in ("gated", "unknown", "forbidden")]
steps += [("weights", load_model, "a/withheld")]
steps += [("path", open_model, "./no/such/folder")]
print(json.dumps({step[0]: attempt(*step) for step in steps}))
"""


def stand_in(files, requests):
    class Hub(BaseHTTPRequestHandler):
        def answer(self):
            path = urlsplit(self.path).path
            name = path.rpartition("/")[2]
            if path.startswith("/step/"):
                requests[name] = []
                return 200, {}, b""
            requests[next(reversed(requests))].append(name)
            if "a/unknown" in path:
                return 404, {"X-Error-Code": "RepoNotFound"}, b""
            if "a/forbidden" in path or ("a/withheld" in path and name == "model.safetensors"):
                return 403, {}, b""
            if "/tree/" in path:
                tree = [
                    {"type": "file", "path": file, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
                    for file, body in files.items()
                ]
                return 200, {}, json.dumps(tree if name == COMMIT else []).encode()
            if path.startswith("/api/"):
                # A mirror's index of a branch may name a commit that it does not hold.
                info = {"id": "a/tiny", "sha": "f" * 40, "siblings": [{"rfilename": file} for file in files]}
                return 200, {}, json.dumps(info).encode()
            if "a/gated" in path:
                return 401, {"X-Error-Code": "GatedRepo"}, b""
            if name not in files:
                return 404, {"X-Error-Code": "EntryNotFound"}, b""
            return 200, {"ETag": hashlib.sha1(files[name]).hexdigest()}, files[name]

        def do_GET(self):
            status, headers, body = self.answer()
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body), "X-Repo-Commit": COMMIT}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    return ThreadingHTTPServer(("127.0.0.1", 0), Hub)


@pytest.fixture(scope="module")
def visit(folder, tmp_path_factory):
    """What each step gave, and what it asked the Hub for."""
    requests = {}
    with stand_in({path.name: path.read_bytes() for path in folder.iterdir()}, requests) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path_factory.mktemp("hub")),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        try:
            output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)
        finally:
            server.shutdown()
    return json.loads(output), requests


@pytest.mark.slow
def test_weights_are_fetched_only_when_needed_and_then_the_hub_is_left_alone(visit):
    results, requests = visit
    assert results["open"] == results["load"] == results["again"] == COMMIT
    assert "config.json" in requests["open"]
    assert "model.safetensors" not in requests["open"]
    assert "model.safetensors" in requests["load"]
    assert requests["again"] == []


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("gated", "is gated. Accept its terms at https://huggingface.co/a/gated"),
        ("unknown", "Unknown model 'a/unknown'"),
        ("path", "Unknown model './no/such/folder'"),
        ("forbidden", "refused a/forbidden with the status 403. Access is forbidden: your token"),
        ("weights", "refused a/withheld with the status 403"),
    ],
)
def test_a_model_that_cannot_be_had_is_explained(visit, step, message):
    assert message in visit[0][step]
