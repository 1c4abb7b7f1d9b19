"""One turn of a conversation, from the forms in which people log it.

A turn that has been read has a `role` and its `content`, and whichever it had of `tool_calls`, `tool_call_id`, `name`,
`reasoning_content` and `tools`. A call's arguments and the tools are JSON text, so that a table can store them whole.
"""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from reprlib import repr as brief
from typing import Any, TypeAlias

import numpy as np

Turn: TypeAlias = dict[str, Any]

ROLES = ["system", "developer", "user", "assistant", "tool"]
FORM = 'Write a list of turns, such as [{"role": "user", "content": "…"}, {"role": "assistant", "content": "…"}].'

_OTHER_NAMES = {
    "human": "user",
    "gpt": "assistant",
    "model": "assistant",
    "function": "tool",
    "observation": "tool",
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_MEDIA = ("image", "images", "audio", "audios", "video", "videos")


def read_turn(given: Any, number: int) -> Turn:
    """Convert a logged turn to a `Turn`, or raise a `ValueError` worded to follow the conversation's name."""
    fields = _nonempty_fields(given)
    role, content = _first(fields, "role", "from"), _first(fields, "content", "value", "parts", "refusal")
    calls = fields.get("tool_calls", [fields["function_call"]] if "function_call" in fields else [])
    reasoning = _first(fields, "reasoning_content", "reasoning", "thinking")
    if role == "function_call":  # ShareGPT gives a call a turn of its own
        role, content, calls = "assistant", "", _parsed(content)
    if media := [name for name in _MEDIA if name in fields]:
        raise _not_text(media[0], number)
    if _is_list(content):
        content, thought = _join_parts(content, number)
        reasoning = reasoning or thought
    if content is None and (len(calls) or reasoning):
        content = ""
    if not (isinstance(role, str) and isinstance(content, str)):
        raise ValueError(f"has no `role` and `content` as text in turn {number}: {brief(given)}. {FORM}")
    extras = {
        "tool_calls": [_read_tool_call(call, number) for call in (calls if _is_list(calls) else [calls])],
        "tool_call_id": str(fields.get("tool_call_id", "")),
        "name": str(fields.get("name", "")),
        "reasoning_content": _join_parts(reasoning, number)[0]
        if _is_list(reasoning)
        else str(reasoning or ""),
        "tools": _tools(fields.get("tools", [])),
    }
    return {"role": _role(role, number), "content": content} | {k: v for k, v in extras.items() if v}


def unknown_role(role: str, number: int) -> ValueError:
    return ValueError(f"has the unknown role {role!r} in turn {number}. Write one of: {', '.join(ROLES)}.")


def _role(given: str, number: int) -> str:
    """Return a role's standard name. An unknown role is left to the chat template, unless it looks like a typo."""
    role = given.strip().lower()
    role = _OTHER_NAMES.get(role, role)
    if role not in ROLES and get_close_matches(role, ROLES, cutoff=0.75):
        raise unknown_role(given, number)
    return role


def _join_parts(parts: Any, number: int) -> tuple[str, str]:
    """Join a list of content parts into two strings: the text and the thinking."""
    text = thought = ""
    for part in parts:
        fields = {"text": part} if isinstance(part, str) else _nonempty_fields(part)
        kind = fields.get("type") or ("text" if "text" in fields else next(iter(fields), "nothing"))
        said = _first(fields, "text", kind) or ""
        if kind in ("thinking", "reasoning") or fields.get("thought"):
            thought += _join_parts(said, number)[0] if _is_list(said) else str(said)
        elif kind in _TEXT_PARTS and isinstance(said, str):
            text += said
        else:
            raise _not_text(kind, number)
    return text, thought


def _not_text(kind: str, number: int) -> ValueError:
    return ValueError(
        f"has `{kind}` in turn {number}. Only text and `tool_calls` can be read, and without the rest it would be "
        "another conversation. Leave the row out."
    )


def _read_tool_call(given: Any, number: int) -> dict[str, Any]:
    """Convert a tool call to the form of OpenAI's API."""
    call = _nonempty_fields(given)
    function = _nonempty_fields(call.get("function", call))
    arguments = _parsed(function.get("arguments") or {})
    if not (isinstance(function.get("name"), str) and isinstance(arguments, Mapping)):
        raise ValueError(
            f"has a tool call without a `name`, or whose `arguments` are not a JSON object, in turn {number}: "
            f"{brief(given)}."
        )
    identity = {"id": str(call["id"])} if "id" in call else {}
    return identity | {
        "type": "function",
        "function": {"name": function["name"], "arguments": _json(arguments)},
    }


def _tools(given: Any) -> str:
    tools = _parsed(given)
    if not (_is_list(tools) and all(isinstance(tool, Mapping) for tool in tools)):
        raise ValueError(f"has `tools` that are not a list of the tools' descriptions: {brief(given)}.")
    return _json(tools) if len(tools) else ""


def _nonempty_fields(given: Any) -> dict[str, Any]:
    """Drop the fields that are null or an empty list, which is how logs and tables write one that a turn lacks."""
    fields = given.items() if isinstance(given, Mapping) else []
    return {
        name: value for name, value in fields if value is not None and (not _is_list(value) or len(value))
    }


def _first(fields: Mapping[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _json(value: Any) -> str:
    return json.dumps(
        value,
        ensure_ascii=False,
        default=lambda other: other.tolist() if hasattr(other, "tolist") else str(other),
    )
