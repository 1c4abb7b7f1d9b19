import click

from repeng_nb.cli.options import study_option


@click.command()
@study_option
@click.option(
    "--update", is_flag=True, help="First run again the chapters that were edited, and those that need them."
)
def build(study: str, update: bool = False) -> None:
    """Build the executed chapters into DIR/html."""
    from repeng_nb.book.build import behind, build_book
    from repeng_nb.book.run import run_chapters
    from repeng_nb.study import Study
    from repeng_nb.study.chapters import book_root, chapters_of, in_order
    from repeng_nb.study.published import rendering_copy

    root, target = book_root(), rendering_copy(Study(study))
    # One pass is enough, as each chapter comes after those that can put it behind.
    for chapter in in_order(chapters_of(root).values()) if update else []:
        if (given := behind(target, chapter)) is not None:
            run_chapters(target, [chapter], {chapter.name: given})
    click.echo(f"The book is at {build_book(target, root)}")
