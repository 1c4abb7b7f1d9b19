"""A server's response to one request, in the forms that servers give it."""

from typing import Any, Self

from pydantic import BaseModel, model_validator

from repeng_nb.datasets.turns import read_turn

_RAN_OUT = ("length", "model_length", "max_tokens", "model_context_window_exceeded")


class _Choice(BaseModel):
    text: str | None = None
    message: dict[str, Any] | None = None
    finish_reason: str | None = None

    @model_validator(mode="after")
    def _is_a_reply(self) -> Self:
        has_reply = self.model_fields_set & {"text", "message"} or self.finish_reason == "content_filter"
        if self.finish_reason in ("abort", "error") or not has_reply:
            raise ValueError("not a reply")
        message = self.message or {"content": self.text}
        content = message.get("content") or message.get("refusal") or ""
        self.message = read_turn(message | {"role": "assistant", "content": content, "tool_calls": None}, 1)
        return self


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    choices: list[_Choice]  # none, if the prompt was filtered
    model: str | None = None
    usage: _Usage | None = None

    @property
    def is_blocked(self) -> bool:
        return not self.choices or self.choices[0].finish_reason == "content_filter"

    @property
    def ran_out(self) -> bool:
        return not self.is_blocked and self.choices[0].finish_reason in _RAN_OUT

    @property
    def written(self) -> str:
        """The text as the model wrote it: thinking that the server has set apart goes back in its tags."""
        if self.is_blocked or not (message := self.choices[0].message):
            return ""
        said = message["content"]
        if thought := message.get("reasoning_content"):
            return f"<think>{thought}" + ("" if self.ran_out and not said else f"</think>{said}")
        return said

    @property
    def prompt_tokens(self) -> int:
        """The number of tokens in the prompt, or 0 if the server does not count them."""
        return self.usage and self.usage.prompt_tokens or 0

    @property
    def reply_tokens(self) -> int:
        return self.usage and self.usage.completion_tokens or 0
