"""The part of a reply in which a reasoning model thinks aloud. Its answer comes after that."""

import re

_FINAL_CHANNEL = "<|channel|>final<|message|>"
# Each tag that opens a thought, and what closes it.
TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": f"<|end|><|start|>assistant{_FINAL_CHANNEL}",  # gpt-oss
    "<|channel|>commentary": f"<|end|><|start|>assistant{_FINAL_CHANNEL}",
}
# A server that drops special tokens leaves only the channels' names: "analysisWe add.assistantfinal57".
_OPENING = "|".join([*map(re.escape, TAGS), r"\Aanalysis(?=[A-Z])"])
_CLOSING = "|".join([*map(re.escape, [*TAGS.values(), _FINAL_CHANNEL]), "assistantfinal"])


def has_tag(text: str) -> bool:
    return bool(re.search(f"{_OPENING}|{_CLOSING}", text))


def marks_thinking(token: str) -> bool:
    """Say whether a special token is needed to tell the thought from the answer."""
    return has_tag(token) or token in ("<|channel|>", "<|message|>")


def unclosed_tag(text: str) -> str:
    """Return the tag that opened a thought which has not ended, or "" if there is none."""
    return next(iter(re.findall(_OPENING, re.split(_CLOSING, text)[-1])), "")


def begins_in_a_thought(reply: str) -> bool:
    """Say whether a reply closes a thought that it did not open, as when the chat template wrote the opening tag."""
    before, *after = re.split(_CLOSING, reply, maxsplit=1)
    return bool(after and before.strip()) and not re.search(_OPENING, before)


def after_thinking(reply: str) -> str:
    """Return the text after the thought, or "" while it goes on. Its opening tag may be in the template instead."""
    return re.split(_OPENING, re.split(_CLOSING, reply)[-1])[0]


def visible_answer(reply: str) -> slice:
    """Locate the last text outside a thought, in a reply whose thoughts are all closed."""
    for stop in [len(reply), *reversed([tag.start() for tag in re.finditer(_OPENING, reply)])]:
        if not unclosed_tag(reply[:stop]) and (answer := after_thinking(reply[:stop])).strip():
            return slice(stop - len(answer), stop)
    return slice(0, 0)
