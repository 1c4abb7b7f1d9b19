import click

from repeng_nb.cli.options import study_option


@click.command()
@study_option
def build(study: str) -> None:
    """Build the executed chapters into DIR/html."""
    from repeng_nb.book.build import build_book
    from repeng_nb.book.chapters import book_root
    from repeng_nb.book.publish import rendering_copy
    from repeng_nb.study import Study

    click.echo(f"The book is at {build_book(rendering_copy(Study(study)), book_root())}")
