"""Requests a server's replies concurrently, and caches them one by one."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from multiprocessing.pool import ThreadPool
from threading import Lock
from typing import Any

from tqdm import tqdm

from repeng_nb.activations import ModelIdentity
from repeng_nb.datasets import thinking
from repeng_nb.generation.reading.answers import CUT_OFF
from repeng_nb.generation.reply import Reply
from repeng_nb.generation.reply_cache import ReplyCache
from repeng_nb.generation.server import checks
from repeng_nb.generation.server.address import Server
from repeng_nb.generation.server.completion import Completion
from repeng_nb.generation.server.connection import Connection, Request, Unreachable, make_request, without
from repeng_nb.generation.settings import ReplySettings
from repeng_nb.storage import digest

_CACHE_FORMAT = 2  # a `Reply` as JSON. Format 1 was the text alone, which does not say whose it is


def request_replies(
    server: Server, prompts: Sequence[str], seeds: Sequence[int], settings: ReplySettings
) -> list[Reply]:
    """Request a reply to each prompt. Each is cached as it arrives, so a run that fails or is stopped resumes.

    Cached replies are asked for again if the server now names another model. Without a server, they stand.
    """
    requests = [make_request(server, *asked, settings) for asked in zip(prompts, seeds, strict=True)]
    keys = [digest(_CACHE_FORMAT, request) for request in requests]
    request_of = dict(zip(keys, requests, strict=True))
    cache = ReplyCache(ModelIdentity(server.model, revision=server.url, dtype="served"))
    replies = {key: Reply(**json.loads(stored)) for key, stored in cache.read(keys).items()}
    with closing(Connection(server, settings)) as connection:
        asker = _Asker(connection)

        def fetch(key: str) -> None:
            replies[key] = asker.reply(request_of[key])
            cache.write({key: json.dumps(asdict(replies[key]))}, replace=True)

        _side_by_side(
            fetch, [key for key in request_of if key not in replies], server.concurrency, settings.name
        )
        if (named := [key for key, reply in replies.items() if reply.model]) and not connection.model:
            with suppress(Unreachable):
                connection.send(request_of[named[0]])
        if connection.model and any(replies[key].model != connection.model for key in named):
            stale = [key for key, reply in replies.items() if reply.model != connection.model]
            _side_by_side(fetch, stale, server.concurrency, settings.name)
    return [replies[key] for key in keys]


class _Asker:
    """Turns a request into a reply that is read as a local model's would be."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.settings = connection, connection.settings
        self._found: dict[Callable[..., Any], Any] = {}
        self._checking = Lock()

    def reply(self, request: Request) -> Reply:
        completion = self.connection.send(request)
        if completion.is_blocked:
            return Reply("", is_blocked=True)
        unconfirmed = self._once(checks.unconfirmed_settings, completion)
        may_have_stopped = (
            "stop" in request and "stop" not in self.connection.refused and not completion.ran_out
        )
        written = self._with_opening_tag(completion, may_have_stopped)
        if may_have_stopped and not thinking.after_thinking(written).strip():
            # A server also stops in opening blank space and in thinking, where a stop does not count.
            completion = self.connection.send(without(request, "stop"))
            written = self._with_opening_tag(completion, may_have_stopped=False)
        text = self.settings.until_stop(written)
        overran = ["max_tokens"] * (
            completion.reply_tokens > self.settings.reply_tokens + 1
        )  # and an end token
        return Reply(
            text + CUT_OFF if completion.ran_out and text == written else text,
            completion.is_blocked,
            completion.model or "",
            unconfirmed + overran,
        )

    def _with_opening_tag(self, completion: Completion, may_have_stopped: bool) -> str:
        """Return the reply's text, with `<think>` put back if it ended early in a thought that the template opened."""
        written, ended_early = completion.written, completion.ran_out or may_have_stopped
        is_in_doubt = (
            self.settings.chat_template and ended_early and written and not thinking.has_tag(written)
        )
        return f"<think>{written}" if is_in_doubt and self._once(checks.opens_a_thought) else written

    def _once(self, check: Callable[..., Any], *arguments: Completion) -> Any:
        with self._checking:
            if check not in self._found:
                self._found[check] = check(self.connection, *arguments)
            return self._found[check]


def _side_by_side(work: Callable[[str], None], keys: list[str], threads: int, label: str) -> None:
    """Run `work` on each key in threads. After a failure only work that has begun finishes; Ctrl-C does not wait."""
    failures: list[Exception] = []
    threads = max(min(threads, len(keys)), 1)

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
        ThreadPool(threads) as pool,  # unlike an executor's, its threads do not hold up an exit
    ):
        for is_done in pool.imap_unordered(attempt, keys):
            bar.update(is_done)
    if failures:
        raise failures[0]
