from typing import Any

import click

from repeng_nb.cli.extract import print_forecast
from repeng_nb.cli.options import given_parameters, parameter_options, study_option


@click.command()
@click.argument("names", nargs=-1, metavar="[CHAPTER]...")
@study_option
@parameter_options
@click.option(
    "--dry-run", is_flag=True, help="Only print what extraction would take: tokens, disk, memory, time."
)
def run(names: tuple[str, ...], study: str, preset: str | None, dry_run: bool, **given: Any) -> None:
    """Execute chapters with papermill (default: all)."""
    from repeng_nb.book.run import assign, run_chapters, select
    from repeng_nb.study import Study
    from repeng_nb.study.chapters import book_root, chapters_of
    from repeng_nb.study.opening import measured_with
    from repeng_nb.study.published import rendering_copy

    root = book_root()
    book = chapters_of(root)
    chapters = select(book, list(names))
    parameters = assign(book, chapters, preset, given_parameters(**given))
    if dry_run:
        print_forecast(study, parameters.get("extract", {}))
        return
    click.echo(f"Chapters from {root}")
    target = rendering_copy(Study(study))
    for chapter in chapters if target.published else []:
        parameters[chapter.name] = measured_with(target, chapter) | parameters[chapter.name]
    run_chapters(target, chapters, parameters)
