from typing import Any

import click

from repeng_nb.cli.extract import print_forecast
from repeng_nb.cli.options import given_parameters, parameter_options, study_option


@click.command()
@click.argument("names", nargs=-1, metavar="[CHAPTER]...")
@study_option
@parameter_options
@click.option("--appendices", is_flag=True, help="Run the appendices too.")
@click.option(
    "--dry-run", is_flag=True, help="Only print what extraction would take: tokens, disk, memory, time."
)
def run(
    names: tuple[str, ...], study: str, preset: str | None, appendices: bool, dry_run: bool, **options: Any
) -> None:
    """Execute chapters with papermill, after any that they lack (default: all but the appendices)."""
    from repeng_nb.book.forecast import forecast_run
    from repeng_nb.book.run import run_chapters
    from repeng_nb.book.schedule import schedule
    from repeng_nb.study import Study
    from repeng_nb.study.chapters import appendices_of, book_root, chapters_of
    from repeng_nb.study.published import rendering_copy

    root, target, given = book_root(), Study(study), given_parameters(**options)
    book, extra = chapters_of(root), appendices_of(root)
    wanted = list(names) or [name for name in book if name not in extra or target.published]
    if appendices:
        wanted += extra
    chapters, parameters = schedule(target, book, wanted, preset, given)
    if dry_run:
        print_forecast(study, parameters.get("extract", {}))
        return
    click.echo(f"Chapters from {root}")
    if lacking := [chapter.name for chapter in chapters if chapter.name not in wanted]:
        click.echo(f"These are needed first: {', '.join(lacking)}")
    if not (names or given or target.manifest) and (forecast := forecast_run(preset, appendices)):
        click.echo(forecast)
    run_chapters(rendering_copy(target), chapters, parameters)
