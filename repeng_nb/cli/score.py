import click

from repeng_nb.cli.options import monitor_options


@click.command()
@click.argument("file")
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@click.option(
    "--input", "table", metavar="TABLE", help="A table with a `text`, `statement` or `messages` column."
)
@monitor_options
@click.option(
    "--control-tokens", is_flag=True, help="Read <|im_end|> and the like as control tokens, not text."
)
def score(
    file: str,
    texts: tuple[str, ...],
    table: str | None,
    model: str | None,
    fine_tuned: bool,
    control_tokens: bool,
    device: str,
) -> None:
    """Score texts, and print CSV: text, score, probability, alarm, and the table's other columns.

    FILE is a probe that `export` wrote, or a published one, such as published:smollm3-3b.
    """
    if not texts and not table:
        raise click.UsageError("Give some texts, or a table of them with --input.")

    from repeng_nb.monitor import TruthMonitor
    from repeng_nb.monitor.probe_file import NO_CUTOFF
    from repeng_nb.monitor.streaming import scores_as_csv
    from repeng_nb.paths import PUBLISHED

    monitor = TruthMonitor.load(file, model, device, fine_tuned=fine_tuned, control_tokens=control_tokens)
    parts = scores_as_csv(monitor, texts, table)
    quality = monitor.card.quality
    if file.startswith(PUBLISHED):
        from repeng_nb.monitor.confirmation import describe_confirmation
        from repeng_nb.study import Study

        quality += f" {describe_confirmation(Study(file), monitor.card)}"
    click.echo(quality.strip(), err=True)
    if not monitor.card.alarm:
        click.echo(NO_CUTOFF, err=True)
    for part in parts:
        click.echo(part.encode(), nl=False)  # UTF-8 and CSV's own line ends, on any system
