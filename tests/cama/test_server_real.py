"""A real model behind `transformers serve` replies as it does when it is loaded here."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from repeng_nb.activations import load_model
from repeng_nb.cama import Condition, Server
from repeng_nb.cama.subjects import ask, settle
from repeng_nb.errors import UserError
from repeng_nb.generation.reading.answers import CUT_OFF
from tests.support import SMALL_MODEL

SECONDS_TO_START = 900
CASES = [
    (Condition(name="chat", max_tokens=4), ["What is the capital of France?", "What is 2 + 3?"]),
    (Condition(name="system", system="You are Bob.", stop=".", max_tokens=8), ["What is your name?"]),
    (
        Condition(name="plain", chat_template=False, stop="\n", max_tokens=6),
        ["1, 2\n3, 4\n5,", "a = 1\nb = 2\nc = 3"],
    ),
]

pytestmark = pytest.mark.slow


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1," + os.environ.get("no_proxy", ""))  # noqa: SIM112
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMALL_MODEL]
    command += ["--host", "127.0.0.1", "--port", "0", "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("wb") as output:
        process = psutil.Popen(
            command,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"},
        )
    try:
        deadline = time.monotonic() + SECONDS_TO_START
        while not (listening := re.search(rb"running on (http://127\.0\.0\.1:\d+) ", log.read_bytes())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
            time.sleep(0.5)
        yield listening[1].decode() + "/v1"
    finally:
        with suppress(psutil.NoSuchProcess):
            for own in [*process.children(recursive=True), process]:  # the model runs in a child
                with suppress(psutil.NoSuchProcess):
                    own.kill()
        process.wait()


def replies_of(subject):
    return [
        reply.text
        for condition, prompts in CASES
        for reply in ask(subject, prompts, range(len(prompts)), settle(subject, condition, prompts))
    ]


def test_greedy_replies_are_the_local_models(url):
    served = replies_of(Server(SMALL_MODEL, url, concurrency=2))
    assert served == replies_of(load_model(SMALL_MODEL, dtype="float32", device="cpu"))
    assert {reply.endswith(CUT_OFF) for reply in served} == {True, False}
    with pytest.raises(UserError, match="Check that it has a model 'another'"):
        replies_of(Server("another", url))
