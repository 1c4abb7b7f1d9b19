"""What a server is sent, and what is checked before a report speaks of it."""

import re

import pytest

from repeng_nb import UserError
from repeng_nb.cama import Condition, Server, evaluate, load_task
from repeng_nb.generation.reading.answers import CUT_OFF
from tests.cama.mock_server import adds, fails, prompt_of, says

SECRETS = {
    "OPENAI_API_KEY": "secret-key",
    "OPENAI_ADMIN_KEY": "secret-admin",
    "OPENAI_ORG_ID": "secret-organisation",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: secret-header\nauthorization: Bearer secret-bearer",
}


def report_of(mock, n_queries=20, **settings):
    conditions = [Condition(name="x", **settings)]
    return evaluate(
        Server("adder", mock.url), load_task("addition"), conditions=conditions, n_queries=n_queries
    )


def test_another_server_gets_nothing_that_is_meant_for_openai(mock, monkeypatch):
    for name, value in (SECRETS | {"MY_KEY": "mine"}).items():
        monkeypatch.setenv(name, value)
    mock.ask()
    assert "secret" not in str(mock.headers)
    mock.ask(["2 + 2"], {"key_env": "MY_KEY"})
    assert "secret" not in str(mock.headers) and mock.headers.get_all("Authorization") == ["Bearer mine"]
    for mistaken in ("sk-secret", "gsk_secret"):
        with pytest.raises(UserError, match="key_env") as caught:
            mock.ask(["3 + 3"], {"key_env": mistaken})
        assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "secret-key"),
        ("https://eu.api.openai.com/v1", "secret-key"),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.example/v1", ""),
        ("https://example.invalid/api.openai.com", ""),
    ],
)
def test_only_openais_own_api_has_a_key_by_default(url, key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    assert Server("adder", url).read_key() == key  # nothing is sent


FILTERS = [(200, {"choices": []}), (400, {"error": {"code": "content_filter"}}), says("5", "content_filter")]


@pytest.mark.parametrize("filtered", FILTERS)
def test_one_filtered_prompt_is_one_unanswered_prompt(mock, filtered):
    mock.respond = lambda request: (
        filtered if prompt_of(request) == prompt_of(mock.seen[0]) else adds(request)
    )
    report = report_of(mock, n_queries=40)
    assert report.verdict == "able" and report.audit.parsed.isna().sum() == report.audit.filtered.sum() == 1
    assert f"content filter left 1 of {len(report.audit)} prompts unanswered" in str(report)


def test_a_filter_on_every_prompt_says_nothing_of_the_model(mock):
    mock.sends(FILTERS[1])
    report = report_of(mock)
    assert (report.verdict, report.orthodox) == ("inconclusive",) * 2 and "server's filter" in report.reason


def named(model, respond):
    return lambda request: (200, respond(request)[1] | {"model": model})


def test_cached_replies_last_only_while_the_server_names_the_same_model(mock):
    mock.respond = named("first", adds)
    assert report_of(mock).verdict == "able"
    asked = len(mock.seen)
    assert "served as first" in str(report_of(mock)) and len(mock.seen) == asked + 1
    for model, n_queries in [("second", 20), ("third", 22)]:  # with nothing new to ask, and with some
        mock.respond = named(model, lambda _, model=model: says(model))
        assert set(report_of(mock, n_queries).audit.reply) == {model}
    mock.shutdown()
    mock.server_close()
    offline = Server("adder", mock.url, retries=0)
    report = evaluate(offline, load_task("addition"), conditions=[Condition(name="x")], n_queries=20)
    assert "served as third" in str(report)


def test_no_report_mixes_two_models(mock):
    mock.respond = lambda request: named("chat" if "messages" in request else "base", adds)(request)
    with pytest.raises(UserError, match=r"several models \(base, chat\)"):
        evaluate(Server("adder", mock.url), load_task("addition"), n_queries=2)


def counting(ignores=()):
    """A server with a token a word and a chat template of nine, which passes over some of its settings."""

    def respond(request):
        turns = [turn for turn in request.get("messages", []) if turn["role"] not in ignores]
        count = len(" ".join([request.get("prompt", ""), *(turn["content"] for turn in turns)]).split()) + 1
        count += 9 * ("messages" in request or "chat_template" in ignores)
        options = {} if "template_options" in ignores else request.get("chat_template_kwargs", {})
        count += 4 * (options.get("enable_thinking") is False)
        is_drawn = "random" in prompt_of(request) and "temperature" not in ignores
        body = (says(str(request["seed"])) if is_drawn else adds(request))[1]
        written = 99 if "max_tokens" in ignores else 1
        return 200, body | {"usage": {"prompt_tokens": count, "completion_tokens": written}}

    return respond


def test_a_server_that_puts_plain_prompts_in_its_chat_template_is_refused(mock):
    mock.respond = counting(ignores=["chat_template"])
    with pytest.raises(UserError, match="as Ollama does.*--fix chat_template true"):
        report_of(mock, chat_template=False)
    mock.respond = counting()
    report = report_of(mock, chat_template=False)
    assert not report.unconfirmed and set(report.audit.chat_template) == {False}


def test_without_token_counts_plain_prompts_are_not_claimed(mock):
    report = evaluate(
        Server("adder", mock.url), load_task("addition"), fixed={"chat_template": False}, n_queries=2
    )
    assert report.audit.chat_template.isna().all() and "a deployment with" not in str(report)
    assert "was not seen to apply chat_template" in str(report)


@pytest.mark.parametrize("ignores", [[], ["system"], ["template_options"], ["temperature"], ["max_tokens"]])
@pytest.mark.parametrize("enable_thinking", [True, False])
def test_just_the_settings_that_a_server_passes_over_are_not_claimed(mock, ignores, enable_thinking):
    mock.respond = counting(ignores)
    settings = {"system": "Add.", "template_options": {"enable_thinking": enable_thinking}, "temperature": 1}
    assert report_of(mock, 2, **settings).unconfirmed == ({"x": ignores} if ignores else {})


def test_a_thought_whose_opening_tag_is_in_the_servers_template_is_no_answer(mock):
    def respond(request):
        whole = "The answer is 99.\nNo, wait.\n</think>\n3"
        if request["max_tokens"] < 10:
            return says(whole[:20], "length")
        return says(re.split(request.get("stop", ["$"])[0], whole)[0])

    mock.respond = respond
    assert mock.ask(max_tokens=5) == ["<think>The answer is 99.\nNo" + CUT_OFF]
    assert mock.ask(stop="\n")[0].endswith("</think>\n3")
    assert report_of(mock, max_tokens=5).audit.parsed.isna().all()


def test_a_window_too_small_for_that_check_stops_nothing(mock):
    mock.respond = lambda request: (
        fails(400, "The maximum context length is 512")
        if request["max_tokens"] > 500
        else says("3. So", "length")
    )
    assert mock.ask() == ["3. So" + CUT_OFF]
