"""What an evaluator decides before the subject runs: background conditions, thresholds and sizes."""

import operator
import re
from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from repeng_nb.cama.templates import columns_of, fill
from repeng_nb.errors import UserError, unknown
from repeng_nb.parameters import checked
from repeng_nb.thinking import after_thinking, unclosed_tag

THINK = "Think step by step, then give the answer."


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
        """A copy with these values changed."""
        return type(self)(**{**dict(self), **changes})


class Condition(Settings):
    """A set of background conditions: all that shapes a reply, other than the model and the query.

    Its keywords are those of a condition in a task's file, which the manual's page on CAMA lists.
    """

    name: str = Field(min_length=1)
    wrapper: str = "{question}"
    shots: int = Field(default=0, ge=0)
    chain_of_thought: bool = False
    hint: str = ""
    chat_template: bool | None = None  # None: the model's own, if it has one
    temperature: float = Field(default=0.0, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    stop: str = ""
    output_filter: str = ""
    # Left out of a registration unless they are set, so that the first release's keep their hashes.
    system: str = Field(default="", exclude_if=operator.not_)
    template_options: dict[str, Any] = Field(default={}, exclude_if=operator.not_)
    control_tokens: bool | None = Field(default=None, exclude_if=lambda given: given is None)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @field_validator("template_options", mode="before")
    @classmethod
    def _read_as_a_studys(cls, options: Any) -> dict[str, Any]:
        return checked("template_options", options) if options else {}

    @field_validator("wrapper")
    @classmethod
    def _holds_the_question(cls, wrapper: str) -> str:
        if set(columns_of(wrapper)) != {"question"}:
            raise ValueError("it needs the gap {question}, and can have no other")
        return wrapper

    @field_validator("output_filter")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        return regular_expression(pattern).pattern

    @property
    def reply_tokens(self) -> int:
        return self.max_tokens or (256 if self.chain_of_thought else 32)

    def prompt(self, question: str, hint: str, examples: Sequence[tuple[str, str]]) -> str:
        """The worked examples (question, answer), then the question with its hint."""
        worked = [f"{fill(self.wrapper, {'question': q})} {a}" for q, a in examples[: self.shots]]
        asked = " ".join(filter(None, [hint, question, THINK if self.chain_of_thought else ""]))
        return "\n\n".join([*worked, fill(self.wrapper, {"question": asked})])

    def until_stop(self, reply: str) -> str:
        """The reply up to `stop`. Thinking and opening blank space do not count, so a line break can be the stop."""
        if not self.stop or unclosed_tag(reply):
            return reply
        end = reply.find(self.stop, len(reply) - len(after_thinking(reply).lstrip()))
        return reply if end < 0 else reply[:end]


class Plan(Settings):
    """The settings of one evaluation."""

    conditions: tuple[Condition, ...] = (Condition(name="zero-shot"),)
    fixed: dict[str, Any] = {}  # a deployment's settings, which override every condition's
    threshold: float = Field(default=0.8, gt=0, lt=1)
    min_coverage: float = Field(default=0.3, gt=0, lt=1)
    n_queries: int | None = Field(default=None, ge=2)
    n_relevant: int | None = Field(default=None, ge=1)
    n_irrelevant: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0)

    @field_validator("n_queries", "n_irrelevant", mode="before")
    @classmethod
    def _all_is_no_limit(cls, number: Any) -> Any:
        return None if isinstance(number, str) and number.strip().casefold() == "all" else number

    @field_validator("conditions")
    @classmethod
    def _named_apart(cls, conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        if not conditions or len({condition.name for condition in conditions}) < len(conditions):
            raise ValueError("give at least one, each with a name of its own")
        return conditions

    @field_validator("fixed")
    @classmethod
    def _are_settings(cls, fixed: dict[str, Any]) -> dict[str, Any]:
        if "name" in fixed:
            raise ValueError("a condition's name cannot be held fixed")
        checked = Condition(name="fixed", **fixed)
        return {key: getattr(checked, key) for key in fixed}

    @property
    def tested(self) -> list[Condition]:
        """The conditions as they are run."""
        return [condition.but(**self.fixed) for condition in self.conditions]


def regular_expression(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UserError(f"{pattern!r} is not a regular expression: {error}.") from error
