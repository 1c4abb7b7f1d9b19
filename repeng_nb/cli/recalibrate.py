from pathlib import Path

import click

from repeng_nb.cli.options import false_alarms_option, monitor_options


@click.command()
@click.argument("file")
@click.argument("new_file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--input",
    "table",
    required=True,
    metavar="TABLE",
    help="Your texts or conversations. Without a `label` column, all are taken as true.",
)
@false_alarms_option
@monitor_options
def recalibrate(
    file: str,
    new_file: Path,
    table: str,
    false_alarms: float | None,
    model: str | None,
    fine_tuned: bool,
    device: str,
) -> None:
    """Set the cut-off of the probe in FILE on true rows of yours, and write NEW_FILE.

    With five false rows or more, its probabilities are fitted afresh too.
    """
    from repeng_nb.datasets.files.logs import read_labelled
    from repeng_nb.monitor import TruthMonitor
    from repeng_nb.monitor.calibration import why_no_cutoff

    if new_file.exists():
        raise click.ClickException(f"{new_file} exists. Choose another name.")
    (inputs, labels), name = read_labelled(table), Path(table).stem
    before = TruthMonitor.load(file, model, device, fine_tuned=fine_tuned)
    after = before.recalibrated(inputs, labels, name, false_alarms)
    after.save(new_file)
    card = after.card
    click.echo(
        f"Wrote {new_file}, from {sum(labels):,} true rows and {len(labels) - sum(labels):,} false ones."
    )
    click.echo(card.alarm or f"It has no cut-off. {why_no_cutoff(card, name, sum(labels))}")
    if card.calibration is before.card.calibration:
        click.echo(
            "Its probabilities stay as they were: fitting those takes five true rows and five false ones."
        )
        return
    (result,) = card.files
    click.echo(
        f"On your {result.n} rows the AUROC is {result.auroc:.2f}, which no calibration changes. "
        f"Cross-validated, its new probabilities judge {result.lone_accuracy:.0%} of them right."
    )
    for weakness in card.weaknesses:
        click.echo(f"Weak on {weakness}.")
