"""Checks that a server applies a condition's settings, since servers silently ignore those that they do not know."""

from repeng_nb.datasets import thinking
from repeng_nb.errors import UserError
from repeng_nb.generation.server.completion import Completion
from repeng_nb.generation.server.connection import Connection, TooLong

_QUESTION = "What is 1 + 1?"
_OPEN_QUESTION = "Some words at random:"
_MOST_TOKENS_OF_A_LETTER = 3  # with a BOS and an EOS, and no chat template
_TOKENS_TO_THINK = 1024


def unconfirmed_settings(connection: Connection, first: Completion) -> list[str]:
    """List the settings whose effect could not be seen. One that the server is seen to override is refused.

    `first` is any reply under these settings. A server that counts no tokens in it is asked nothing more.
    """
    settings = connection.settings
    checks = {
        "chat_template": (not settings.chat_template, _takes_plain_text),
        "system": (settings.system, _reads_the_system_turn),
        "template_options": (settings.template_options, _reads_the_options),
        "temperature": (settings.temperature, _samples),
    }
    return [
        setting
        for setting, (is_set, check) in checks.items()
        if is_set and not (first.prompt_tokens and check(connection))
    ]


def opens_a_thought(connection: Connection) -> bool:
    """Check whether replies begin inside a thought, with no tag. Only a reply that reaches the closing tag tells."""
    try:
        return thinking.begins_in_a_thought(
            connection.ask(_QUESTION, stop="", max_tokens=_TOKENS_TO_THINK).written
        )
    except TooLong:  # a window too small for any reasoning model
        return False


def _count_prompt_tokens(connection: Connection, prompt: str = _QUESTION, **changes: object) -> int:
    return connection.ask(
        prompt, 0, max_tokens=min(connection.settings.reply_tokens, 16), **changes
    ).prompt_tokens


def _takes_plain_text(connection: Connection) -> bool:
    if (of_a_letter := _count_prompt_tokens(connection, "a")) <= _MOST_TOKENS_OF_A_LETTER:
        return of_a_letter > 0
    if _count_prompt_tokens(connection) == of_a_letter:  # its counts mean nothing
        return False
    raise UserError(
        f"Under {connection.settings.name!r}, the server at {connection.server.url} made {of_a_letter} tokens of a "
        "prompt of one letter. So it applies a chat template to plain prompts too, as Ollama does, and "
        "`chat_template: false` cannot be tested on it. Add `--fix chat_template true`, or use another server."
    )


def _reads_the_system_turn(connection: Connection) -> bool:
    return _count_prompt_tokens(
        connection, system=f"{connection.settings.system} Be brief."
    ) > _count_prompt_tokens(connection)


def _reads_the_options(connection: Connection) -> bool:
    """Check that the template's options change the prompt's length.

    A switch is flipped, since its value may be the template's default. Other options are left out.
    """
    options = connection.settings.template_options
    opposite = {name: not value for name, value in options.items() if isinstance(value, bool)}
    return _count_prompt_tokens(connection, template_options=opposite) != _count_prompt_tokens(connection)


def _samples(connection: Connection) -> bool:
    first = connection.ask(_OPEN_QUESTION, 0, stop="").written
    return any(connection.ask(_OPEN_QUESTION, seed, stop="").written != first for seed in range(1, 4))
