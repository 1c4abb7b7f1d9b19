"""A model behind an OpenAI-compatible server: asked side by side, and cached reply by reply."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError, model_validator
from tqdm import tqdm

from repeng_nb.activations import ModelIdentity
from repeng_nb.cama.answers import CUT_OFF
from repeng_nb.cama.plan import Condition
from repeng_nb.cama.reply_cache import ReplyCache
from repeng_nb.errors import UserError
from repeng_nb.storage import digest
from repeng_nb.thinking import after_thinking

if TYPE_CHECKING:
    from openai import APIStatusError

KEY_VARIABLE = "OPENAI_API_KEY"
_SEEDS = 2**31  # some servers take no more
_QUOTED = 400  # characters of a server's complaint

Request = dict[str, Any]


@dataclass(frozen=True)
class Server:
    """A model behind an OpenAI-compatible server, as a subject for `evaluate`.

    If the server needs a key, it is read from `OPENAI_API_KEY` when the model is asked, and is never stored.

    Parameters
    ----------
    model : str
        The server's name for the model.
    url : str
        The root of its API, such as `http://localhost:8000/v1`.
    concurrency : int
        How many requests run side by side.
    retries : int
        How often a request is repeated after a lost connection, a timeout, a rate limit or a server's error.
    timeout : float
        The seconds to wait for one reply.
    """

    model: str
    url: str
    _: KW_ONLY
    concurrency: int = 8
    retries: int = 5
    timeout: float = 600

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", _checked_url(self.url))
        if not isinstance(self.model, str) or not self.model.strip():
            raise UserError("`model` must be the server's name for the model.")
        for name, least in [("concurrency", 1), ("retries", 0)]:
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise UserError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout < float("inf"):
            raise UserError(f"`timeout` must be a number of seconds above 0, not {self.timeout!r}.")


def request_replies(
    server: Server, prompts: Sequence[str], seeds: Sequence[int], condition: Condition
) -> list[str]:
    """A reply is cached as it arrives, so a run that fails or is stopped resumes."""
    requests = [
        _request(server, prompt, seed, condition) for prompt, seed in zip(prompts, seeds, strict=True)
    ]
    keys = [digest(request) for request in requests]
    cache = ReplyCache(ModelIdentity(server.model, revision=server.url, dtype="served"))
    found = cache.read(keys)
    if missing := {key: request for key, request in zip(keys, requests, strict=True) if key not in found}:
        with closing(_Connection(server, condition)) as connection:

            def fetch(key: str) -> None:
                cache.write({key: connection.reply(missing[key])})

            _side_by_side(fetch, list(missing), server.concurrency, condition.name)
        found |= cache.read(missing)
    return [found[key] for key in keys]


def _checked_url(url: str) -> str:
    """No message repeats it, as it may hold a secret."""
    if re.search("[@?#]", str(url)):
        raise UserError(
            "The server's URL is shown in reports, so it can hold no credentials, query or fragment. "
            f"Put a key in {KEY_VARIABLE}."
        )
    try:
        parts = urlsplit(url := str(url).strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not url.isprintable() or " " in url:
        raise UserError("The server's URL must be the root of its API, such as http://localhost:8000/v1.")
    return url.rstrip("/")


def _request(server: Server, prompt: str, seed: int, condition: Condition) -> Request:
    request: Request = {
        "model": server.model,
        "temperature": condition.temperature,
        "max_tokens": condition.reply_tokens,
    }
    if condition.temperature:
        request["seed"] = seed % _SEEDS
    if condition.stop:
        request["stop"] = [condition.stop]
    if condition.chat_template is False:
        return request | {"prompt": prompt}
    if condition.template_options:
        request["chat_template_kwargs"] = condition.template_options
    system = [{"role": "system", "content": condition.system}] if condition.system else []
    return request | {"messages": [*system, {"role": "user", "content": prompt}]}


def _without(request: Request, setting: str) -> Request:
    return {name: value for name, value in request.items() if name != setting}


def _side_by_side(work: Callable[[str], None], keys: list[str], threads: int, label: str) -> None:
    """After a failure, work that has begun is finished and no more begins. Ctrl-C waits for nothing."""
    failures: list[Exception] = []

    def attempt(key: str) -> bool:
        try:
            if not failures:
                work(key)
        except Exception as failure:
            failures.append(failure)
        return not failures

    pause = 1 if sys.stderr.isatty() else 10
    with (
        tqdm(desc=label, total=len(keys), unit=" replies", delay=2, mininterval=pause) as bar,
        ThreadPool(
            min(threads, len(keys))
        ) as pool,  # unlike an executor's, its threads do not hold up an exit
    ):
        for is_done in pool.imap_unordered(attempt, keys):
            bar.update(is_done)
    if failures:
        raise failures[0]


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    text: str | None = None
    message: _Message | None = None
    finish_reason: str | None = None

    @model_validator(mode="after")
    def _is_a_reply(self) -> Self:
        if self.finish_reason in ("abort", "error") or not self.model_fields_set & {"text", "message"}:
            raise ValueError("not a reply")
        return self

    @property
    def ran_out(self) -> bool:
        return self.finish_reason == "length"

    @property
    def written(self) -> str:
        """As the model wrote it: thinking that the server has set apart goes back in its tags."""
        if self.finish_reason == "content_filter":
            return ""
        message = self.message or _Message(content=self.text)
        said = message.content or message.refusal or ""
        if thought := message.reasoning_content or message.reasoning:
            return f"<think>{thought}" + ("" if self.ran_out and not said else f"</think>{said}")
        return said


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Connection:
    """Asks under one condition, from any number of threads."""

    def __init__(self, server: Server, condition: Condition) -> None:
        import openai

        self.server, self.condition = server, condition
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        self._client = openai.OpenAI(
            base_url=server.url,
            api_key=self._key or "none",
            max_retries=server.retries,
            timeout=openai.Timeout(server.timeout, connect=min(server.timeout, 10)),
        )
        self._refused: set[str] = set()

    def close(self) -> None:
        self._client.close()

    def reply(self, request: Request) -> str:
        choice = self._send(request)
        may_have_stopped = "stop" in request and "stop" not in self._refused and not choice.ran_out
        if may_have_stopped and not after_thinking(choice.written).strip():
            # A server also stops in opening blank space and in thinking, where a stop does not count.
            choice = self._send(_without(request, "stop"))
        reply = self.condition.until_stop(choice.written)
        return reply + CUT_OFF if choice.ran_out and reply == choice.written else reply

    def _send(self, request: Request) -> _Choice:
        import openai

        if "stop" in self._refused:
            request = _without(request, "stop")
        if "max_tokens" in self._refused and "max_tokens" in request:
            request = _without(request, "max_tokens") | {"max_completion_tokens": request["max_tokens"]}
        path = "/completions" if "prompt" in request else "/chat/completions"
        try:
            body = self._client.post(path, body=request, cast_to=bytes).decode(errors="replace")
            return _Completion.model_validate_json(body).choices[0]
        except openai.APIStatusError as error:
            if setting := _dispensable(error, request):
                self._refused.add(setting)
                return self._send(request)
            fault = self._refusal(error, request)
        except openai.APITimeoutError:
            fault = (
                f"did not reply within {self.server.timeout:g} s. Lower `concurrency`, or raise `timeout`."
            )
        except openai.APIConnectionError as error:
            fault = f"cannot be reached: {self._quote(error.__cause__)}. Check that it runs, and its URL."
        except ValidationError:
            fault = (
                f"sent something other than a reply: {self._quote(body)}. Check that the URL is its API's."
            )
        # Raised out here, so that it carries no trace of the client's error, which holds the key.
        raise UserError(f"Under {self.condition.name!r}, the server at {self.server.url} {fault}")

    def _refusal(self, error: "APIStatusError", request: Request) -> str:
        status, said = error.status_code, self._quote(error.body)
        if status == 401:  # not quoted, as some servers repeat a part of the key
            return f"refused the key in {KEY_VARIABLE}." if self._key else f"needs a key. Set {KEY_VARIABLE}."
        if status == 429:
            advice = "Check your quota, or lower `concurrency`, and run again: the replies so far are kept."
        elif re.search(r"context.(length|size|window)|too long|max.model.len", said, re.IGNORECASE):
            prompt = request["prompt"] if "prompt" in request else request["messages"][-1]["content"]
            advice = f"Shorten the prompt that ends {prompt[-60:]!r}, or lower `max_tokens` or `shots`."
        elif "prompt" in request and (status in (404, 405, 501) or "chat" in said):
            advice = (
                f"`chat_template: false` needs a completions endpoint for {self.server.model!r}. If the name and "
                "the URL are right, the server has none: hold `chat_template` fixed at true."
            )
        elif status in (404, 405):
            advice = (
                f"Check that it has a model {self.server.model!r}, and the URL, which most often ends in /v1."
            )
        elif status >= 500:
            advice = "Run again when it has recovered: the replies so far are kept."
        else:
            advice = f"Check that it has a model {self.server.model!r} that takes this condition's settings."
        return f"answered {status}: {said}. {advice}"

    def _quote(self, said: object) -> str:
        if isinstance(said, dict):
            said = said.get("message") or said.get("detail") or said
        text = str(said or "nothing")
        if self._key:  # a stand-in such as "x" is also a part of words
            text = re.sub(
                re.escape(self._key) if self._key[7:] else rf"\b{re.escape(self._key)}\b", "***", text
            )
        return " ".join(text.split())[:_QUOTED].rstrip(".")


def _dispensable(error: "APIStatusError", request: Request) -> str | None:
    """The setting that a hosted reasoning model has refused, if the same reply can be had without it."""
    if error.status_code not in (400, 422):
        return None
    if "messages" in request and "max_tokens" in request and "max_completion_tokens" in str(error.body):
        return "max_tokens"
    return "stop" if "stop" in request and re.search(r"\bstop\b", str(error.body)) else None
