"""The part of a reply in which a reasoning model thinks aloud. Its answer comes after that."""

import re

TAGS = {"<think>": "</think>", "<thinking>": "</thinking>", "[THINK]": "[/THINK]"}
_OPENING, _CLOSING = ("|".join(map(re.escape, tags)) for tags in (TAGS, TAGS.values()))


def has_tag(text: str) -> bool:
    return bool(re.search(f"{_OPENING}|{_CLOSING}", text))


def unclosed_tag(text: str) -> str:
    """The tag that opened a thought which has not ended, if there is one."""
    return next(iter(re.findall(_OPENING, re.split(_CLOSING, text)[-1])), "")


def after_thinking(reply: str) -> str:
    """Nothing, while the thought goes on. Its opening tag may be absent, as some templates write that."""
    return re.split(_OPENING, re.split(_CLOSING, reply)[-1])[0]
