"""What decides a model's reply to a prompt."""

import operator
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from repeng_nb.datasets.thinking import after_thinking, unclosed_tag
from repeng_nb.errors import UserError, unknown


class Settings(BaseModel):
    """Immutable values that are checked when they are made, with errors that a user can act on."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        for key in values:
            if key not in type(self).model_fields:
                raise unknown("setting", key, type(self).model_fields)
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            place = " > ".join(str(step + 1 if isinstance(step, int) else step) for step in first["loc"])
            raise UserError(f"{place}: {first['msg'].removeprefix('Value error, ')}") from None

    def but(self, /, **changes: Any) -> Self:
        """Return a copy with these values changed."""
        return type(self)(**{**dict(self), **changes})


class ReplySettings(Settings):
    """How a prompt is put to a model, how the reply is sampled, and where it ends."""

    name: str = Field(min_length=1)  # for messages and progress bars
    chain_of_thought: bool = False
    chat_template: bool | None = None  # None: the model's own, if it has one
    temperature: float = Field(default=0.0, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    stop: str = ""
    # Left out of a registration unless they are set, so that stored ones keep their hashes.
    system: str = Field(default="", exclude_if=operator.not_)
    template_options: dict[str, Any] = Field(default={}, exclude_if=operator.not_)
    control_tokens: bool | None = Field(default=None, exclude_if=lambda given: given is None)

    @property
    def reply_tokens(self) -> int:
        return self.max_tokens or (256 if self.chain_of_thought else 32)

    def until_stop(self, reply: str) -> str:
        """Cut a reply at `stop`. Thinking and opening blank space do not count, so a line break can be the stop."""
        if not self.stop or unclosed_tag(reply):
            return reply
        end = reply.find(self.stop, len(reply) - len(after_thinking(reply).lstrip()))
        return reply if end < 0 else reply[:end]
