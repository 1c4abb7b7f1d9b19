"""What an evaluator decides before the subject runs: background conditions, thresholds and sizes."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import Field, field_validator

from repeng_nb.cama.templates import columns_of, fill
from repeng_nb.errors import UserError
from repeng_nb.generation import few_shot
from repeng_nb.generation.settings import ReplySettings, Settings
from repeng_nb.study.parameters import checked

THINK = "Think step by step, then give the answer."
N_QUERIES = 134  # what `queries_needed` gives for several conditions, at the default bars


class Condition(ReplySettings):
    """A set of background conditions: all that shapes a reply, other than the model and the query.

    Its keywords are those of a condition in a task's file, which the manual's page on CAMA lists.
    """

    wrapper: str = "{question}"
    shots: int = Field(default=0, ge=0)
    hint: str = ""
    output_filter: str = ""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @field_validator("template_options", mode="before")
    @classmethod
    def _check_template_options(cls, options: Any) -> dict[str, Any]:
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

    def prompt(self, question: str, hint: str, examples: Sequence[tuple[str, str]]) -> str:
        """Write the worked examples (question, answer), and then the question with its hint."""
        worked = examples[: self.shots]
        prompts = [fill(self.wrapper, {"question": earlier}) for earlier, _ in worked]
        asked = " ".join(filter(None, [hint, question, THINK if self.chain_of_thought else ""]))
        return few_shot(prompts, [answer for _, answer in worked]) + fill(self.wrapper, {"question": asked})


def usual_conditions(wrapper: str, max_tokens: int) -> tuple[Condition, ...]:
    """Make the built-in tasks' conditions: plain text in a wrapper, the same after four examples, and chat."""
    plain = Condition(
        name="zero-shot", wrapper=wrapper, chat_template=False, stop="\n", max_tokens=max_tokens
    )
    return plain, plain.but(name="few-shot", shots=4), Condition(name="chat", max_tokens=max_tokens)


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
    def _have_distinct_names(cls, conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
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
