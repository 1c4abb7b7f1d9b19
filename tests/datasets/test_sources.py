"""The download path, against a mock of the Hub and of GitHub on the loopback interface."""

import hashlib
import io
import json
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import huggingface_hub.constants
import pandas as pd
import pytest

from repeng_nb.datasets import load_dataset, sources
from repeng_nb.errors import UserError

WAY_OUT = "--data-dir.*built-in suite"
COMMIT = "c0ffee" + "0" * 34
CITIES = b"statement,label,city1,city2\n" + b"".join(
    b"Row %d.,%d,c%d,c%d\n" % (i, i % 2, i, i) for i in range(60)
)


def parquet(table):
    content = io.BytesIO()
    table.to_parquet(content)
    return content.getvalue()


def premises(numbers):
    return pd.DataFrame(
        [{"premise": f"Premise {i}", "hypothesis": "It holds.", "label": i % 2} for i in numbers]
    )


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    def point(port):
        url = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(sources, "GOT_URL", f"{url}/github")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))
    return point


@pytest.fixture
def served(point_at):
    """What the mock serves: bytes, a status, or (bytes, a longer length to announce)."""
    files = {
        "rte/train-00000-of-00002.parquet": parquet(premises(range(30))),
        "rte/train-00001-of-00002.parquet": parquet(premises(range(30, 60))),
        "rte/validation-00000-of-00001.parquet": parquet(premises(range(60, 80))),
        "rte/test-00000-of-00001.parquet": b"unlabelled",
        "copa/train-00000-of-00001.parquet": b"another config",
    }
    listing = {"id": "aps/super_glue", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
    pages = {f"/datasets/aps/super_glue/resolve/{COMMIT}/{name}": content for name, content in files.items()}
    pages["/api/datasets/aps/super_glue"] = json.dumps(listing).encode()
    pages["/github/cities_cities_conj.csv"] = CITIES

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            page = pages.get(path.removeprefix("/cdn"), 404)
            status, page = (page, b"") if isinstance(page, int) else (200, page)
            if path.startswith("/datasets"):
                status, page = 302, b""
            body, length = page if isinstance(page, tuple) else (page, len(page))
            self.send_response(status)
            if status == 302:
                self.send_header("Location", f"/cdn{path}")
            self.send_header("Content-Length", str(length))
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha1(path.removeprefix("/cdn").encode()).hexdigest())
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.server_port)
        yield pages
        server.shutdown()


def test_a_download_gives_the_rows_of_a_folder_and_is_kept(served, tmp_path):
    folder = tmp_path / "mirror/aps/super_glue/rte"
    folder.mkdir(parents=True)
    premises(range(60)).to_parquet(folder / "train.parquet")
    premises(range(60, 80)).to_parquet(folder / "validation.parquet")
    expected = load_dataset("rte", tmp_path / "mirror")
    assert len(expected) == 160
    pd.testing.assert_frame_equal(load_dataset("rte"), expected)
    served.clear()
    pd.testing.assert_frame_equal(load_dataset("rte"), expected)


def test_a_huge_split_is_sampled_from_all_its_files(served, monkeypatch):
    monkeypatch.setattr(sources, "MAX_UPSTREAM_ROWS", 25)
    numbers = [
        int(r["premise"].split()[1]) for r in sources.hub_records("aps/super_glue", "rte", "train", None)
    ]
    assert len(set(numbers)) == 25
    assert min(numbers) < 30 < max(numbers)


def test_a_broken_download_is_not_kept(served):
    shard = f"/datasets/aps/super_glue/resolve/{COMMIT}/rte/train-00001-of-00002.parquet"
    whole = served[shard]
    served[shard] = (whole[:100], len(whole))
    with pytest.raises(UserError, match=WAY_OUT):
        load_dataset("rte")
    served[shard] = whole
    assert len(load_dataset("rte")) == 160


def test_a_github_file_must_have_its_hash(served, monkeypatch):
    with pytest.raises(UserError, match="SHA-256"):
        load_dataset("got_cities_cities_conj")
    monkeypatch.setitem(sources.GOT_SHA256, "cities_cities_conj", hashlib.sha256(CITIES).hexdigest())
    assert len(load_dataset("got_cities_cities_conj")) == 60


@pytest.mark.parametrize(
    "page", [401, 403, 404, 429, 503, b"<html>Log in to the network</html>", b'{"id": "empty"}']
)
def test_a_refusing_hub_names_the_ways_out(served, page):
    served["/api/datasets/aps/super_glue"] = page
    with pytest.raises(UserError, match=WAY_OUT):
        load_dataset("rte")


@pytest.mark.parametrize("name", ["rte", "got_cities"])
@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_host_names_the_ways_out(point_at, monkeypatch, name, silent):
    monkeypatch.setattr(sources, "PATIENCE_SECONDS", 0.2)
    with socket.socket() as host:
        host.bind(("127.0.0.1", 0))
        if silent:
            host.listen()
        point_at(host.getsockname()[1])
        with pytest.raises(UserError, match=WAY_OUT):
            load_dataset(name)


@pytest.mark.parametrize(
    ("name", "config", "held"),
    [
        ("data/train-00000-of-00001.parquet", "default", True),
        ("piqa_train.parquet", "default", True),
        ("main/train-00000-of-00001.parquet", "main", True),
        ("additional/train-00000-of-00001.parquet", "main", False),
        ("data/train.jsonl", "default", False),
        ("data/test-00000-of-00001.parquet", "default", False),
    ],
)
def test_which_files_hold_a_split(name, config, held):
    assert sources._holds(name, config, "train") is held


def test_faults_in_a_folder_name_the_file(tmp_path):
    with pytest.raises(UserError, match="has no file aps/super_glue/rte/train.parquet"):
        load_dataset("rte", tmp_path)
    file = tmp_path / "aps/super_glue/rte/train.parquet"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"cut short")
    with pytest.raises(UserError, match="Cannot read .*train.parquet"):
        load_dataset("rte", tmp_path)
    for table in (premises(range(4)).drop(columns="hypothesis"), premises(range(4)).assign(label=-1)):
        table.to_parquet(file)
        with pytest.raises(UserError, match="train.parquet does not have the columns and labels of rte"):
            load_dataset("rte", tmp_path)
