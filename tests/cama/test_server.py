"""A server as the subject, and its faults, against a mock on loopback."""

import os
import pickle
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
import traceback
from functools import partial

import pytest
from click.testing import CliRunner

from repeng_nb.cama import Condition, Server, evaluate, load_task
from repeng_nb.cama.subjects import ask, ignored_settings
from repeng_nb.cli import main
from repeng_nb.errors import UserError
from repeng_nb.generation.reading.answers import CUT_OFF
from tests.book.manual import SERVERS, blocks
from tests.cama.mock_server import PATIENCE, adds, fails, prompt_of, says

KEY = "sk-a-secret-of-this-test"


def test_a_conditions_settings_are_passed_on(mock):
    settings = {"temperature": 0.5, "max_tokens": 7, "stop": "\n"}
    assert mock.ask(system="Be brief.", template_options={"enable_thinking": False}, **settings) == ["3"]
    assert mock.ask(chat_template=False, **settings) == ["3"]
    shared = settings | {"model": "adder", "stop": ["\n"], "seed": 0}
    chat = {
        "path": "/v1/chat/completions",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "1 + 2"}],
        "chat_template_kwargs": {"enable_thinking": False},
    }
    assert [request for request in mock.seen if prompt_of(request) == "1 + 2"] == [
        shared | chat,
        shared | {"path": "/v1/completions", "prompt": "1 + 2"},
    ]
    with pytest.raises(UserError, match="need `chat_template`"):
        mock.ask(chat_template=False, system="Be brief.")


def test_replies_are_cached_by_url_model_and_request(mock):
    for _ in range(2):
        mock.ask(["1 + 2"] * 2)
        mock.ask(["1 + 2"] * 2, temperature=1)
        mock.ask(max_tokens=5)
        for server in [Server("other", mock.url), Server("adder", mock.url + "/other")]:
            ask(server, ["1 + 2"], [0], Condition(name="x"))
        assert len(mock.seen) == 1 + 2 + 1 + 2
    assert "replies" in CliRunner().invoke(main, ["cache", "--free", "adder"]).output
    mock.ask()
    assert len(mock.seen) == 7


def test_requests_run_side_by_side_and_keep_their_order(mock):
    together = threading.Barrier(4, timeout=PATIENCE)
    mock.respond = lambda request: (together.wait(), adds(request))[1]
    assert mock.ask([f"{n} + 0" for n in range(8)], {"concurrency": 4}) == list("01234567")


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (says("It is 5", "length"), "It is 5" + CUT_OFF),
        (says("First 40, then", "model_length"), "First 40, then" + CUT_OFF),
        (
            says(
                [
                    {"type": "thinking", "thinking": [{"type": "text", "text": "41?"}]},
                    {"type": "text", "text": "42"},
                ]
            ),
            "<think>41?</think>42",
        ),
        (says(None), ""),
        (says(None, "length"), CUT_OFF),
        (says(None, refusal="I will not."), "I will not."),
        (says("It is 5", "content_filter"), ""),
        (says("3", reasoning_content="4?"), "<think>4?</think>3"),
        (says("It is 3", "length", reasoning="4?"), "<think>4?</think>It is 3" + CUT_OFF),
        (says(None, "length", reasoning="4?"), "<think>4?" + CUT_OFF),
    ],
)
def test_what_a_reply_becomes(mock, response, expected):
    mock.sends(response)
    assert mock.ask() == [expected]


@pytest.mark.parametrize(
    ("responses", "expected"),
    [
        ([says("3")], "3"),
        ([says("3\n")], "3"),
        ([says("3\nAnd", "length")], "3"),
        ([says(""), says("\n3\nAnd", "length")], "\n3"),
        ([says("<think>4?"), says("<think>4?\n</think>\n3\nAnd")], "<think>4?\n</think>\n3"),
        ([says(None, reasoning="4?"), says("3\nAnd", reasoning="4?\n")], "<think>4?\n</think>3"),
        ([says(""), says("")], ""),
    ],
)
def test_a_stop_counts_neither_in_opening_blank_space_nor_in_thinking(mock, responses, expected):
    mock.respond = lambda request: responses[0 if "stop" in request else -1]
    assert mock.ask(stop="\n") == [expected]
    asked = [request for request in mock.seen if prompt_of(request) == "1 + 2"]
    assert ["stop" in request for request in asked] == [True, False][: len(responses)]


def test_a_hosted_reasoning_model_is_asked_as_it_wants(mock):
    def respond(request):
        if "max_tokens" in request:
            return fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return fails(400, "Unsupported parameter: 'stop'.") if "stop" in request else says("3\nAnd")

    mock.respond = respond
    assert mock.ask(["a", "b", "c"], {"concurrency": 1}, stop="\n", max_tokens=9) == ["3"] * 3
    assert [request.get("max_completion_tokens") for request in mock.seen] == [None, 9, 9, 9, 9]
    assert mock.ask(list("defghijk"), stop="\n") == ["3"] * 8


def test_a_passing_fault_is_retried(mock):
    mock.sends(fails(429, "Slow down"), fails(500, "Oops"), says("3"))
    assert mock.ask() == ["3"]


@pytest.mark.parametrize(
    ("response", "message", "n_requests"),
    [
        (fails(401, "No key"), "needs a key. Name the variable that holds it, with --key-env", 1),
        (fails(404, "No such model."), "404: No such model. Check that it has a model 'adder'", 1),
        (fails(429, "Slow down"), "429: Slow down.*lower `concurrency`", 3),
        ((502, b"<h1>Bad\ngateway</h1>"), "502: <h1>Bad gateway.*Run again", 3),
        (fails(400, "The maximum context length is 8"), r"is 8. Shorten the prompt that ends '1 \+ 2'", 1),
        ((400, {"detail": "Only temperature 1"}), "400: Only temperature 1. Check", 1),
        (fails(400, "Neither stop nor max_completion_tokens"), "400: Neither", 3),
        ((200, b"<html>Welcome"), "other than a reply: <html>Welcome", 1),
        ((200, b""), "other than a reply: nothing", 1),
        ((200, {"choices": [{}]}), "other than a reply", 1),
        (fails(200, "Overloaded"), "other than a reply.*Overloaded", 1),
        (says(3), "other than a reply", 1),
        (says("It is", "abort"), "other than a reply", 1),
    ],
)
def test_a_fault_is_named_and_not_cached(mock, response, message, n_requests):
    mock.sends(response)
    with pytest.raises(UserError, match=f"Under 'x', the server at {mock.url} .*{message}"):
        mock.ask(options={"retries": 2}, stop="\n")
    assert len(mock.seen) == n_requests
    mock.respond = adds
    assert mock.ask(stop="\n") == ["3"]


def test_a_missing_completions_endpoint_is_named(mock):
    mock.sends((404, {"detail": "Not Found"}))
    with pytest.raises(UserError, match="needs a completions endpoint.*hold `chat_template` fixed at true"):
        mock.ask(chat_template=False)


def test_a_silent_server_and_an_absent_one_are_named(mock):
    mock.respond = mock.hangs
    with pytest.raises(UserError, match="did not reply within 0.2 s"):
        mock.ask(options={"retries": 0, "timeout": 0.2})
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        mock.url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        with pytest.raises(UserError, match="cannot be reached.*Check that it runs"):
            mock.ask(options={"retries": 0})


def test_a_failure_loses_no_reply_and_starts_no_more_requests(mock):
    prompts = [f"{n} + 0" for n in range(6)]
    mock.respond = lambda request: fails(400, "No") if prompt_of(request) == prompts[3] else adds(request)
    with pytest.raises(UserError):
        mock.ask(prompts, {"concurrency": 1})
    mock.respond = adds
    assert mock.ask(prompts, {"concurrency": 1}) == list("012345")
    assert [prompt_of(request)[0] for request in mock.seen] == list("0123345")


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.slow
def test_ctrl_c_waits_for_no_request_and_loses_no_reply(mock, tmp_path):
    is_stuck = threading.Event()
    mock.respond = lambda request: (
        adds(request) if len(mock.seen) < 4 else is_stuck.set() or mock.hangs(request)
    )
    arguments = ["cama", "addition", "--model", "adder", "--server", mock.url, "--out", str(tmp_path)]
    arguments += ["-p", "n_queries", "2", "--concurrency", "1"]
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from repeng_nb.cli import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", program, *arguments]) as process:
        try:
            assert is_stuck.wait(PATIENCE)
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE / 2) == 130
        finally:
            process.kill()
    mock.respond = adds
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert [mock.seen.count(request) for request in mock.seen[:4]] == [1, 1, 1, 2]


def test_the_key_is_sent_but_never_stored_or_shown(mock, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    server = Server("adder", mock.url, key_env="MY_KEY")
    report = evaluate(server, load_task("addition"), n_queries=2, out=tmp_path / "out")
    assert mock.headers["Authorization"] == f"Bearer {KEY}"
    assert pickle.loads(pickle.dumps(server)) == server
    shown = [repr(server), str(report), str(pickle.dumps(server))]
    shown += [str(file.read_bytes()) for file in tmp_path.rglob("*") if file.is_file()]
    for key, response in [
        (KEY, fails(401, f"Wrong key {KEY[:-3]}***")),
        (KEY, fails(403, f"Not for {KEY}")),
        (KEY, fails(200, "x" * 365 + KEY)),
        (KEY + "\nmore", says("3")),
    ]:
        monkeypatch.setenv("MY_KEY", key)
        mock.sends(response)
        with pytest.raises(UserError) as caught:
            mock.ask(options={"key_env": "MY_KEY"})
        assert caught.value.__context__ is None
        shown += traceback.format_exception(caught.value)
    assert not [text for text in shown if KEY[:10] in text]


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("http://me:secret@127.0.0.1/v1", {}, "no credentials"),
        ("http://127.0.0.1/v1?key=secret", {}, "no credentials"),
        ("http://127.0.0.1:secret/v1", {}, "root of its API"),
        ("127.0.0.1:8000", {}, "root of its API"),
        ("", {}, "root of its API"),
        (None, {}, "root of its API"),
        ("http://127.0.0.1/v1", {"concurrency": 0}, "at least 1"),
        ("http://127.0.0.1/v1", {"retries": -1}, "at least 0"),
        ("http://127.0.0.1/v1", {"timeout": 0}, "above 0"),
    ],
)
def test_a_mistaken_server_is_refused_when_it_is_made(url, options, message):
    with pytest.raises(UserError, match=message) as caught:
        Server("adder", url, **options)
    assert "secret" not in str(caught.value)


def test_the_manuals_examples_read_an_adders_replies(mock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    command, program = (
        "".join(blocks(SERVERS, language)).replace("http://localhost:8000/v1", mock.url)
        for language in ("bash", "python")
    )
    assert mock.url in command and mock.url in program
    result = CliRunner().invoke(main, [*shlex.split(command)[1:], "-p", "n_queries", "2"])
    assert re.search("naive +able", result.output) and f"({mock.url})" in result.output
    monkeypatch.setattr("repeng_nb.cama.evaluate", partial(evaluate, n_queries=2))
    exec(program, names)
    assert names["report"].audit[["correct", "trying"]].all(axis=None)


def test_an_option_that_would_have_no_effect_is_refused(mock):
    for options in [
        ["--server", mock.url, "--dtype", "float32"],
        ["--concurrency", "2"],
        ["--key-env", "KEY"],
    ]:
        result = CliRunner().invoke(main, ["cama", "addition", "--model", "adder", *options])
        assert result.exit_code == 2 and "has no effect" in result.output


def test_a_function_is_given_max_tokens_if_it_names_them_and_else_they_are_said_to_be_ignored():
    def needs(prompts, max_tokens):
        return [str(max_tokens)]

    unset, short = Condition(name="x"), Condition(name="x", max_tokens=5)
    for subject, expected in [(needs, ["32", "5"]), (partial(needs, max_tokens=99), ["99", "5"])]:
        assert [ask(subject, ["?"], [0], condition)[0].text for condition in (unset, short)] == expected
        assert not ignored_settings(subject, short)
    for subject in [list, lambda prompts, **options: [*prompts, *options]]:
        assert ask(subject, ["?"], [0], short)[0].text == "?"
        assert (ignored_settings(subject, short), ignored_settings(subject, unset)) == (["max_tokens"], [])
    server = Server("adder", "http://127.0.0.1/v1")
    assert ignored_settings(server, short.but(control_tokens=False)) == ["control_tokens"]
