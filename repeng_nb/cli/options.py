"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

study_option = click.option("--study", required=True, metavar="DIR", help="The study's folder.")
false_alarms_option = click.option(
    "--false-alarms",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="RATE",
    help="The share of true texts that may raise an alarm; by default 0.05.",
)


def monitor_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say which model a probe reads, and where."""
    options = [
        click.option(
            "--model", metavar="FOLDER", help="Where the model is, if the probe is for a local one."
        ),
        click.option(
            "--fine-tuned", is_flag=True, help="Accept --model as a fine-tuned copy of the probe's."
        ),
        click.option("--device", default="auto", show_default=True),
    ]
    return _with_options(command, options)


def parameter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for `preset` and for the arguments of `given_parameters` to a command."""
    options = [
        click.option("--preset", metavar="NAME", help="smoke, quick, cpu or paper."),
        click.option("--model", metavar="MODEL", help="A Hub id or a local folder."),
        click.option("--datasets", metavar="A,B", help="Names, files, `builtin` or `post`."),
        click.option(
            "--data-dir", metavar="DIR", help="A folder of the public datasets, in place of the Hub."
        ),
        click.option(
            "-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="A chapter's parameter."
        ),
    ]
    return _with_options(command, options)


def given_parameters(pairs: tuple[tuple[str, str], ...], **flags: str | None) -> dict[str, str]:
    return {name: value for name, value in flags.items() if value is not None} | dict(pairs)


def _with_options(command: Callable[..., Any], options: list[Callable[..., Any]]) -> Callable[..., Any]:
    for option in reversed(options):
        command = option(command)
    return command
