import click

from repeng_nb.cli.options import study_option


@click.command()
@study_option
@click.argument("name")
def publish(study: str, name: str) -> None:
    """Copy what may be shared of a study to data/studies/NAME."""
    from repeng_nb.book.publish import publish_study
    from repeng_nb.study import Study
    from repeng_nb.study.chapters import book_root

    click.echo(f"Published to {publish_study(Study(study), book_root(), name)}")


@click.command()
@click.argument("name", required=False)
@click.pass_context
def read(context: click.Context, name: str | None) -> None:
    """Build the book from a published study (default: the largest model's that is whole), with no model or network."""
    from repeng_nb.cli.build import build
    from repeng_nb.cli.run import run
    from repeng_nb.study.published import find_published

    study = str(find_published(name))
    context.invoke(run, study=study)
    context.invoke(build, study=study)
