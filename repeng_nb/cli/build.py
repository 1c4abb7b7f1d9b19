import click

from repeng_nb.cli.options import study_option


@click.command()
@study_option
@click.option(
    "--update", is_flag=True, help="First run again the chapters that were edited, and those that need them."
)
def build(study: str, update: bool = False) -> None:
    """Build the chapters that have run, here or in JupyterLab, into DIR/html."""
    from repeng_nb.book.build import build_book
    from repeng_nb.book.executed import lacks_only_its_page, last_parameters, why_out_of_date
    from repeng_nb.book.run import run_chapters
    from repeng_nb.study import Study
    from repeng_nb.study.chapters import book_root, chapters_of, in_order
    from repeng_nb.study.published import rendering_copy

    root, target = book_root(), rendering_copy(Study(study))
    chapters = in_order(chapters_of(root).values())
    for chapter in chapters if update else []:  # each comes after those that can put it behind
        if why_out_of_date(target, chapter) or lacks_only_its_page(target, chapter):
            run_chapters(target, [chapter], {chapter.name: last_parameters(target, chapter)})
    if unseen := [chapter for chapter in chapters if lacks_only_its_page(target, chapter)]:
        run_chapters(target, unseen, {chapter.name: last_parameters(target, chapter) for chapter in unseen})
    click.echo(f"The book is at {build_book(target, root)}")
