"""The `repeng-nb` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

from typing import Any

import click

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
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException("\n".join([str(error), *getattr(error, "__notes__", [])])) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished work is kept: run the same command to go on.", err=True)
            ctx.exit(130)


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
main.add_command(export)
main.add_command(score)
main.add_command(recalibrate)
main.add_command(cache)
main.add_command(init)
