"""Sending one request to a server, and naming what went wrong."""

import os
import re
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from repeng_nb.errors import UserError
from repeng_nb.generation.server.address import Server
from repeng_nb.generation.server.completion import Completion
from repeng_nb.generation.settings import ReplySettings

if TYPE_CHECKING:
    from openai import APIStatusError

_SEEDS = 2**31  # some servers take no more
_QUOTED = 400  # characters of a server's complaint
_TOO_LONG = re.compile(r"context.(length|size|window)|too long|max.model.len", re.IGNORECASE)
_FILTERED = re.compile(r"content_filter|content_policy|ResponsibleAIPolicyViolation|invalid_prompt")

Request = dict[str, Any]


class Unreachable(UserError):
    """No connection could be made."""


class TooLong(UserError):
    """The prompt and its reply do not fit in the model's window."""


def make_request(server: Server, prompt: str, seed: int, settings: ReplySettings) -> Request:
    request: Request = {
        "model": server.model,
        "temperature": settings.temperature,
        "max_tokens": settings.reply_tokens,
    }
    if settings.temperature:
        request["seed"] = seed % _SEEDS
    if settings.stop:
        request["stop"] = [settings.stop]
    if settings.chat_template is False:
        return request | {"prompt": prompt}
    if settings.template_options:
        request["chat_template_kwargs"] = settings.template_options
    system = [{"role": "system", "content": settings.system}] if settings.system else []
    return request | {"messages": [*system, {"role": "user", "content": prompt}]}


def without(request: Request, setting: str) -> Request:
    return {name: value for name, value in request.items() if name != setting}


class Connection:
    """A connection that sends requests with fixed settings, from any number of threads."""

    def __init__(self, server: Server, settings: ReplySettings) -> None:
        import openai

        self.server, self.settings, self._key = server, settings, server.read_key()
        # The client would send what the environment holds for OpenAI to any server.
        custom = [
            line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
        ]
        private = [] if server.is_openai else ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
        headers: dict[str, Any] = {name: openai.omit for name in private if name.lower() != "authorization"}
        self._client = openai.OpenAI(
            base_url=server.url,
            api_key=self._key or "none",
            default_headers=headers | {"Authorization": f"Bearer {self._key or 'none'}"},
            max_retries=server.retries,
            timeout=openai.Timeout(server.timeout, connect=min(server.timeout, 10)),
        )
        self.refused: set[str] = set()  # the settings that are no longer sent
        self.model = ""  # the last that a reply named

    def close(self) -> None:
        self._client.close()

    def ask(self, prompt: str, seed: int = 0, **changes: Any) -> Completion:
        """Ask with any of the settings changed."""
        return self.send(make_request(self.server, prompt, seed, self.settings.but(**changes)))

    def send(self, request: Request) -> Completion:
        import openai

        if "stop" in self.refused:
            request = without(request, "stop")
        if "max_tokens" in self.refused and "max_tokens" in request:
            request = without(request, "max_tokens") | {"max_completion_tokens": request["max_tokens"]}
        path = "/completions" if "prompt" in request else "/chat/completions"
        kind = UserError
        try:
            body = self._client.post(path, body=request, cast_to=bytes).decode(errors="replace")
            completion = Completion.model_validate_json(body)
            self.model = completion.model or self.model
            return completion
        except openai.APIStatusError as error:
            if error.status_code == 400 and _FILTERED.search(str(error.body)):
                return Completion(choices=[])
            if setting := _droppable_setting(error, request):
                self.refused.add(setting)
                return self.send(request)
            kind = TooLong if _TOO_LONG.search(str(error.body)) else UserError
            fault = self._refusal(error, request)
        except openai.APITimeoutError:
            fault = (
                f"did not reply within {self.server.timeout:g} s. Lower `concurrency`, or raise `timeout`."
            )
        except openai.APIConnectionError as error:
            kind = Unreachable
            fault = f"cannot be reached: {self._quote(error.__cause__)}. Check that it runs, and its URL."
        except ValidationError:
            fault = (
                f"sent something other than a reply: {self._quote(body)}. Check that the URL is its API's."
            )
        # Raised out here, so that it carries no trace of the client's error, which holds the key.
        raise kind(f"Under {self.settings.name!r}, the server at {self.server.url} {fault}")

    def _refusal(self, error: "APIStatusError", request: Request) -> str:
        status, said = error.status_code, self._quote(error.body)
        if status == 401:  # not quoted, as some servers repeat a part of the key
            if self._key:
                return f"refused the key in {self.server.key_variable}."
            if self.server.is_openai:
                return "needs a key. Set OPENAI_API_KEY."
            return "needs a key. Name the variable that holds it, with --key-env or `key_env=`."
        if status == 429:
            advice = "Check your quota, or lower `concurrency`, and run again: the replies so far are kept."
        elif _TOO_LONG.search(said):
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
            advice = f"Check that it has a model {self.server.model!r} that takes these settings."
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


def _droppable_setting(error: "APIStatusError", request: Request) -> str | None:
    """Name the setting that a hosted reasoning model has refused, if the same reply can be had without it."""
    if error.status_code not in (400, 422):
        return None
    if "messages" in request and "max_tokens" in request and "max_completion_tokens" in str(error.body):
        return "max_tokens"
    return "stop" if "stop" in request and re.search(r"\bstop\b", str(error.body)) else None
