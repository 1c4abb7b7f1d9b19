"""Putting a conversation through a model's chat template, which must show all of it."""

import json
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from jinja2 import TemplateError

from repeng_nb.activations import architectures
from repeng_nb.datasets.conversations import Conversation

STAND_IN = "\ue000"  # a private character, with which no turn begins or ends
_SWITCHES = re.compile(
    rf"(?:\s|{STAND_IN}|/\w+(?!\S))*"
)  # such as /no_think, which a template obeys and drops
_READS_THINKING = re.compile(r"""\.thinking\b|["']thinking["']""")  # gpt-oss's name for `reasoning_content`
_MARK = "xq7mark{}x".format  # which no template escapes, cuts or writes


def apply(tokenizer: Any, turns: Conversation, options: Mapping[str, Any]) -> str:
    """Render the turns with the chat template. If the template refuses them, raise its complaint as a `ValueError`."""
    turns, options = deepcopy(turns), dict(options)
    if tools := [tool for turn in turns for tool in json.loads(turn.pop("tools", "[]"))]:
        options["tools"] = tools
    template = architectures.with_fixed_date(tokenizer.get_chat_template(tools=options.get("tools")))
    for turn in turns:
        for call in turn.get("tool_calls", []):  # transformers' templates expect a dictionary
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        if "reasoning_content" in turn and _READS_THINKING.search(template):
            turn["thinking"] = turn["reasoning_content"]
    try:
        return tokenizer.apply_chat_template(turns, tokenize=False, chat_template=template, **options)
    except (TemplateError, TypeError) as error:
        raise ValueError(str(error)) from error


def left_out(turns: Conversation, render: Callable[[Conversation], str]) -> str | None:
    """Name the first turn, call or tool that the template does not show, by marking each and looking for the marks.

    Reasoning is not looked for: templates drop it on purpose, as the model was trained without it.
    """
    parts: list[str] = []

    def mark(part: str) -> str:
        parts.append(part)
        return _MARK(len(parts) - 1)

    marked = deepcopy(turns)
    for turn in marked:
        if not _SWITCHES.fullmatch(turn["content"]):
            turn["content"] += mark(f"a `{turn['role']}` turn")
        for function in (call["function"] for call in turn.get("tool_calls", [])):
            part = f"a tool call (`{function['name']}`)"
            function["name"] += mark(part)
            if arguments := json.loads(function["arguments"]):
                function["arguments"] = json.dumps(arguments | {"mark": mark(f"the arguments of {part}")})
        if "tools" in turn:
            tools = json.loads(turn["tools"])
            for function in (tool.get("function", tool) for tool in tools):
                function["name"] = f"{function.get('name', '')}{mark('`tools`')}"
            turn["tools"] = json.dumps(tools)
    text = render(marked)
    return next((part for number, part in enumerate(parts) if _MARK(number) not in text), None)
