from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Copy the chapters into DIR for editing. Inside it, `run` and `build` use the copies."""
    from repeng_nb.study.chapters import copy_book

    copy_book(folder)
    click.echo(f"The chapters are in {folder / 'notebooks'}. Inside {folder}, `repeng-nb run` uses them.")
