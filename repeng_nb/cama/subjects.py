"""What is put to the test: a loaded model, one behind a server, or any function from prompts to replies."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from repeng_nb.cama.plan import Condition
from repeng_nb.errors import UserError
from repeng_nb.generation.reply import Reply
from repeng_nb.generation.server import Server, request_replies

if TYPE_CHECKING:
    from repeng_nb.activations import Model

Respond = Callable[..., list[str]]  # takes the prompts, and `max_tokens` if it names that
Subject: TypeAlias = "Model | Server | Respond"


def name_of(subject: Subject) -> str:
    if callable(subject):
        return getattr(subject, "__name__", type(subject).__name__)
    if isinstance(subject, Server):
        return f"{subject.model} ({subject.url})"
    return f"{subject.name} ({subject.revision[:8]}, {subject.dtype})"


def settle(subject: Subject, condition: Condition, prompts: Sequence[str]) -> Condition:
    """Decide a condition's `chat_template`, and refuse a condition that the subject cannot be put in."""
    if callable(subject):
        for setting in ("chat_template", "temperature", "system", "template_options"):
            if getattr(condition, setting):
                raise UserError(
                    f"The condition {condition.name!r} sets {setting}, but a function is given only its prompts. "
                    f"Set it inside the function, and leave it out here or switch it off with `fixed`."
                )
        return condition.but(chat_template=False)
    if isinstance(subject, Server):
        condition = condition.but(chat_template=condition.chat_template is not False)
        if not condition.chat_template and (condition.system or condition.template_options):
            raise UserError(
                f"Under {condition.name!r}, `system` and `template_options` need `chat_template`."
            )
        return condition
    if not hasattr(subject, "tokenizer"):
        raise UserError(
            f"The subject must be a function or a model from `load_model`, or a `Server`, not {subject!r}."
        )
    from repeng_nb.generation.replies import encode

    if condition.chat_template is None:
        wants_one = condition.system or condition.template_options
        condition = condition.but(chat_template=bool(subject.tokenizer.chat_template or wants_one))
    encode(subject, prompts, _with_control_tokens(subject, prompts, condition))
    return condition


def _with_control_tokens(model: "Model", prompts: Sequence[str], condition: Condition) -> Condition:
    """Set `control_tokens` if the condition does not: those in a wrapper are meant, and those in a query never."""
    if condition.control_tokens is not None:
        return condition
    spelled_in = model.controls.spelled_in
    in_wrappers = len(spelled_in(condition.wrapper)) * (condition.shots + 1)
    if in_wrappers and (forged := [prompt for prompt in prompts if len(spelled_in(prompt)) > in_wrappers]):
        raise UserError(
            f"Under {condition.name!r}, both the wrapper and a query spell control tokens, in {forged[0]!r}. "
            "Use `chat_template` and `system` in place of that wrapper, or set `control_tokens`."
        )
    return condition.but(control_tokens=bool(in_wrappers))


def ignored_settings(subject: Subject, condition: Condition) -> list[str]:
    """List the settings of the condition that have no effect on this subject."""
    if isinstance(subject, Server):
        return [] if condition.control_tokens is None else ["control_tokens"]
    return (
        ["max_tokens"]
        if callable(subject) and condition.max_tokens and not _max_tokens_keyword(subject, condition)
        else []
    )


def _max_tokens_keyword(respond: Respond, condition: Condition) -> dict[str, int]:
    """Give the keyword for a function that names `max_tokens`. Its default holds where the condition sets none."""
    try:
        _, *others = inspect.signature(respond).parameters.values()
    except (TypeError, ValueError):  # as for some built-in functions
        return {}
    is_wanted = any(
        other.name == "max_tokens"
        and other.kind in (other.POSITIONAL_OR_KEYWORD, other.KEYWORD_ONLY)
        and (condition.max_tokens or other.default is other.empty)
        for other in others
    )
    return {"max_tokens": condition.reply_tokens} if is_wanted else {}


def ask(subject: Subject, prompts: list[str], seeds: Sequence[int], condition: Condition) -> list[Reply]:
    if isinstance(subject, Server):
        return request_replies(subject, prompts, seeds, condition)
    if not callable(subject):
        from repeng_nb.generation.replies import generate

        return list(
            map(Reply, generate(subject, prompts, seeds, _with_control_tokens(subject, prompts, condition)))
        )
    # Repeated prompts are asked again, as the function may sample.
    given = subject(list(prompts), **_max_tokens_keyword(subject, condition))
    replies = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
    if replies is None or len(replies) != len(prompts):
        got = f"a {type(given).__name__}" if replies is None else f"{len(replies)} replies"
        raise UserError(
            f"The function must return a list with a reply for each of {len(prompts)} prompts, not {got}."
        )
    for prompt, reply in zip(prompts, replies, strict=True):
        if not isinstance(reply, str):
            raise UserError(f"The reply to {prompt!r} is {reply!r}, not a text. Return '' for no reply.")
    return [Reply(condition.until_stop(reply)) for reply in replies]
