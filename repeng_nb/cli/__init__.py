"""The `repeng-nb` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Any

import click

from repeng_nb.cli.answer import answer
from repeng_nb.cli.build import build
from repeng_nb.cli.cache import cache
from repeng_nb.cli.cama import cama
from repeng_nb.cli.compare import compare
from repeng_nb.cli.export import export
from repeng_nb.cli.extract import extract
from repeng_nb.cli.init import init
from repeng_nb.cli.publish import publish, read
from repeng_nb.cli.recalibrate import recalibrate
from repeng_nb.cli.run import run
from repeng_nb.cli.score import score
from repeng_nb.errors import UserError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        _buffer_the_output()
        _collect_garbage_less()
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # here, where a full disk can still be reported
            return result
        except BrokenPipeError:  # as into `head`, which click ends quietly
            raise
        except OSError as error:
            _drop_unwritten_output()
            place = error.filename or "The output is incomplete"
            raise click.ClickException(f"{place}: {error.strerror or error}.") from error
        except UserError as error:
            raise click.ClickException("\n".join([str(error), *getattr(error, "__notes__", [])])) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished work is kept: run the same command to go on.", err=True)
            ctx.exit(130)


def _collect_garbage_less() -> None:
    """Spare a short command the collector's passes over the libraries' objects, while they load and at exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _buffer_the_output() -> None:
    """Buffer stdout, so that a write succeeds whole or fails. Under PYTHONUNBUFFERED, a partial write is no error."""
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.RawIOBase):
        encoding, errors = sys.stdout.encoding, sys.stdout.errors
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), encoding, errors, line_buffering=True)


def _drop_unwritten_output() -> None:
    """Discard output that cannot be written. Python would try it again at exit, and add a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands)
@click.version_option(package_name="repeng-nb")
def main() -> None:
    """Does a language model have one notion of truth? Run the book's chapters and build its pages."""


main.add_command(run)
main.add_command(build)
main.add_command(read)
main.add_command(publish)
main.add_command(compare)
main.add_command(extract)
main.add_command(cama)
main.add_command(answer)
main.add_command(export)
main.add_command(score)
main.add_command(recalibrate)
main.add_command(cache)
main.add_command(init)
