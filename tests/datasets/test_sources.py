"""The download path, against a mock of the Hub and of GitHub on the loopback interface."""

import hashlib
import io
import json
import re
import socket
import subprocess
import sys
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import NamedTuple

import huggingface_hub.constants
import numpy as np
import pandas as pd
import pytest

from repeng_nb import Study
from repeng_nb.cli import cache_contents
from repeng_nb.datasets import load_dataset, sources
from repeng_nb.errors import UserError
from repeng_nb.storage import write_atomically
from repeng_nb.study.plan import record_parameters
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

WAY_OUT = "--data-dir.*built-in suite"
COMMIT = sources.REVISIONS["aps/super_glue"]
CITIES = b"statement,label,city1,city2\n" + b"".join(
    b"Row %d.,%d,c%d,c%d\n" % (i, i % 2, i, i) for i in range(60)
)
API = "/api/datasets/aps/super_glue"
LISTING = f"{API}/tree/{COMMIT}"
FILES = f"/datasets/aps/super_glue/resolve/{COMMIT}"
SHARD = f"{FILES}/rte/train-00001-of-00002.parquet"
GITHUB_FILE = "/github/cities_cities_conj.csv"
CUT = "the connection drops half way"


def parquet(table, **options):
    content = io.BytesIO()
    table.to_parquet(content, **options)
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


class Request(NamedTuple):
    method: str
    path: str
    token: str | None
    n_bytes: int


@dataclass
class Mock:
    pages: dict = field(default_factory=dict)  # bytes, a status, or (bytes, a longer length to announce)
    faults: dict = field(default_factory=dict)  # for a method and path, what its next requests meet
    requests: list[Request] = field(default_factory=list)
    on_request: object = lambda: None

    def publish(self, files):
        self.pages |= {f"{FILES}/{name}": content for name, content in files.items()}
        tree = [
            {"type": "file", "path": name, "size": len(content), "oid": "0"}
            for name, content in files.items()
        ]
        self.pages[LISTING] = json.dumps([{"type": "directory", "path": "rte", "oid": "0"}, *tree]).encode()
        self.pages[f"{API}/revision/{COMMIT}"] = json.dumps({"id": "aps/super_glue", "sha": COMMIT}).encode()

    def bytes_sent(self, prefix):
        return sum(request.n_bytes for request in self.requests if request.path.startswith(prefix))


@pytest.fixture
def mock(point_at):
    mock = Mock({GITHUB_FILE: CITIES})
    mock.publish(
        {
            "rte/train-00000-of-00002.parquet": parquet(premises(range(30))),
            "rte/train-00001-of-00002.parquet": parquet(premises(range(30, 60))),
            "rte/validation-00000-of-00001.parquet": parquet(premises(range(60, 80))),
            "rte/test-00000-of-00001.parquet": b"unlabelled",
            "copa/train-00000-of-00001.parquet": b"another config",
        }
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mock.on_request()
            if self.path.startswith("/datasets"):
                return self.answer(302, b"", 0, {"Location": f"/cdn{self.path}"})
            fault = (mock.faults.get((self.command, self.page)) or [None]).pop(0)
            page = fault if isinstance(fault, int) else mock.pages.get(self.page, 404)
            if isinstance(page, int):
                return self.answer(page, b"", 0, {"Retry-After": "40"} if page == 429 else {})
            body, length = page if isinstance(page, tuple) else (page, len(page))
            status, headers = 200, {}
            if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
                first, last = int(wanted[1]), int(wanted[2] or length - 1)
                status, headers = 206, {"Content-Range": f"bytes {first}-{last}/{length}"}
                body, length = body[first : last + 1], last + 1 - first
            return self.answer(status, body[: length // 2] if fault == CUT else body, length, headers)

        do_HEAD = do_GET

        @property
        def page(self):
            return self.path.partition("?")[0].removeprefix("/cdn")

        def answer(self, status, body, length, headers):
            body = body if self.command == "GET" else b""
            mock.requests.append(Request(self.command, self.page, self.headers["Authorization"], len(body)))
            self.send_response(status)
            etag = hashlib.sha1(self.page.encode()).hexdigest()
            for name, value in (
                headers | {"Content-Length": length, "X-Repo-Commit": COMMIT, "ETag": etag}
            ).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.server_port)
        yield mock
        server.shutdown()


@pytest.fixture
def served(mock):
    return mock.pages


@pytest.fixture
def cities_are_published(monkeypatch):
    monkeypatch.setitem(sources.GOT_SHA256, "cities_cities_conj", hashlib.sha256(CITIES).hexdigest())


def train_records(data_dir=None):
    return sources.hub_records("aps/super_glue", "rte", "train", data_dir)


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


@pytest.mark.parametrize("is_pinned", [True, False])
def test_a_study_records_the_commit_that_was_downloaded(mock, tmp_path, monkeypatch, is_pinned):
    if not is_pinned:
        monkeypatch.delitem(sources.REVISIONS, "aps/super_glue")
        mock.pages |= {path.replace(COMMIT, "main"): page for path, page in mock.pages.items()}
    study = Study(tmp_path / "study")
    record_parameters(study, model=save_tiny_model(tmp_path / "tiny"), datasets="rte,capitals_got")
    assert study.manifest["hub_revisions"] == {"rte": {"train": COMMIT, "validation": COMMIT}}
    assert any("main" in request.path for request in mock.requests) != is_pinned


def test_a_huge_split_is_sampled_from_all_its_files(served, monkeypatch):
    monkeypatch.setattr(sources, "MAX_UPSTREAM_ROWS", 25)
    numbers = [
        int(r["premise"].split()[1]) for r in sources.hub_records("aps/super_glue", "rte", "train", None)
    ]
    assert len(set(numbers)) == 25
    assert min(numbers) < 30 < max(numbers)


def test_a_broken_download_is_not_kept(mock):
    whole = mock.pages[SHARD]
    mock.pages[SHARD] = (whole[:100], len(whole))
    with pytest.raises(UserError, match=WAY_OUT):
        load_dataset("rte")
    mock.pages[SHARD] = whole
    assert len(load_dataset("rte")) == 160
    finished = SHARD.replace("00001-of", "00000-of")
    assert mock.bytes_sent(finished) == len(mock.pages[finished])


def test_a_dropped_connection_goes_on_where_it_stopped(mock, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "DOWNLOAD_CHUNK_SIZE", 1)
    mock.faults["GET", SHARD] = [CUT, CUT]
    assert len(train_records()) == 60
    assert not mock.faults["GET", SHARD] and mock.bytes_sent(SHARD) == len(mock.pages[SHARD])


@pytest.mark.parametrize("status", [429, 500, 503])
@pytest.mark.parametrize(
    ("method", "path", "in_part"),
    [
        ("GET", LISTING, False),
        ("HEAD", SHARD, False),
        ("GET", SHARD, True),
    ],
)
def test_the_listing_and_a_files_requests_are_tried_again(mock, monkeypatch, status, method, path, in_part):
    if in_part:
        monkeypatch.setattr(sources, "MAX_WHOLE_BYTES", 0)
    mock.faults[method, path] = [status] * 3
    assert train_records() == premises(range(60)).to_dict("records")
    assert not mock.faults[method, path]


def test_github_is_tried_again_after_the_wait_that_it_asks_for(mock, monkeypatch, cities_are_published):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    mock.faults["GET", GITHUB_FILE] = [429, 502, CUT]
    assert len(load_dataset("got_cities_cities_conj")) == 60
    assert len(waits) == 3 and waits[0] >= 40


@pytest.mark.parametrize("path", [LISTING, SHARD])
def test_a_refusal_is_not_tried_again(mock, path):
    mock.faults["GET", path] = [403]
    with pytest.raises(UserError, match=f"403.*{WAY_OUT}"):
        train_records()


@pytest.mark.parametrize("limit", [0, sources.MAX_WHOLE_BYTES])
def test_the_token_goes_to_the_hub_alone(mock, monkeypatch, cities_are_published, limit):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    monkeypatch.setattr(sources, "MAX_WHOLE_BYTES", limit)
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    train_records()
    load_dataset("got_cities_cities_conj")
    assert {request.token for request in mock.requests if "datasets" in request.path} == {"Bearer hf_made_up"}
    assert [request.token for request in mock.requests if request.path == GITHUB_FILE] == [None]


def test_the_processes_of_a_launch_fetch_one_copy(mock, tmp_path):
    program = f"""
import sys
from repeng_nb.datasets import sources
sources.GOT_URL = {sources.GOT_URL!r}
sources.GOT_SHA256["cities_cities_conj"] = {hashlib.sha256(CITIES).hexdigest()!r}
sys.addaudithook(lambda event, _: event in ("fcntl.flock", "msvcrt.locking", "socket.connect") and print(flush=True))
assert len(sources.got_records("cities_cities_conj", None)) == 60
"""
    all_have_asked = Event()
    mock.on_request = all_have_asked.wait  # so none can find the file already there
    processes = [
        subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE) for _ in range(3)
    ]
    for process in processes:
        process.stdout.readline()
    all_have_asked.set()
    for process in processes:
        process.communicate()
        assert process.returncode == 0
    assert mock.bytes_sent(GITHUB_FILE) == len(CITIES)
    cache = tmp_path / "cache"
    cache_contents.free(cache, cache_contents.contents(cache))
    assert not list(cache.iterdir())


@pytest.fixture
def huge(mock, monkeypatch):
    """Four files of 50 row groups, sorted by label, and twenty times the rows that are wanted."""
    noise = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"premise": [noise.bytes(400).hex() for _ in range(20_000)], "label": np.arange(20_000) // 2_000}
    )
    options = {"row_group_size": 100, "write_statistics": False, "index": False}
    files = {
        f"rte/train-0000{i}-of-00004.parquet": parquet(rows[5_000 * i : 5_000 * (i + 1)], **options)
        for i in range(4)
    }
    mock.publish(files)
    size = sum(map(len, files.values()))
    monkeypatch.setattr(sources, "MAX_UPSTREAM_ROWS", 1_000)
    monkeypatch.setattr(sources, "MAX_WHOLE_BYTES", size - 1)
    return rows, size


def test_of_a_huge_split_only_a_sample_of_every_label_is_fetched(mock, huge):
    rows, size = huge
    sample = pd.DataFrame(train_records())
    assert len(sample.drop_duplicates().merge(rows)) == len(sample) == 1_000
    assert sample.label.value_counts().to_dict() == dict.fromkeys(range(10), 100)
    assert mock.bytes_sent(FILES) < 0.08 * size
    assert sum(request.n_bytes > 0 for request in mock.requests if request.path.startswith(FILES)) == 4 + 10


def test_a_split_within_the_limit_and_a_folder_give_the_released_sample(huge, monkeypatch, tmp_path):
    rows, size = huge
    monkeypatch.setattr(sources, "MAX_WHOLE_BYTES", size)
    released = rows[np.random.RandomState(0).permutation(len(rows)) < 1_000].to_dict("records")
    assert train_records() == released
    monkeypatch.setattr(sources, "MAX_WHOLE_BYTES", 0)
    write_atomically(tmp_path / "aps/super_glue/rte/train.parquet", parquet(rows, row_group_size=100))
    assert train_records(tmp_path) == released


def test_a_sample_in_the_cache_is_used_as_it_is(mock, huge, tmp_path):
    write_atomically(tmp_path / "cache/datasets-v1/aps/super_glue/rte/train.parquet", parquet(premises([7])))
    assert train_records() == premises([7]).to_dict("records")
    assert not mock.requests


def test_a_clone_with_crlf_gives_the_same_statements(monkeypatch, tmp_path):
    published = b'statement,label\n"Two\nlines.",1\n'
    monkeypatch.setitem(sources.GOT_SHA256, "likely", hashlib.sha256(published).hexdigest())
    write_atomically(tmp_path / sources.GOT_FOLDER / "likely.csv", published.replace(b"\n", b"\r\n"))
    assert sources.got_records("likely", tmp_path) == [{"statement": "Two\nlines.", "label": 1}]


def test_a_github_file_must_have_its_hash(served, monkeypatch):
    with pytest.raises(UserError, match="SHA-256"):
        load_dataset("got_cities_cities_conj")
    monkeypatch.setitem(sources.GOT_SHA256, "cities_cities_conj", hashlib.sha256(CITIES).hexdigest())
    assert len(load_dataset("got_cities_cities_conj")) == 60


@pytest.mark.parametrize("page", [401, 403, 404, 429, 503, b"<html>Log in to the network</html>", b"[]"])
def test_a_refusing_hub_names_the_ways_out(served, page):
    served[LISTING] = page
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
