from pathlib import Path

import click


@click.command()
@click.argument("file")
@click.argument("new_file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--input", "table", required=True, metavar="TABLE", help="Your texts or conversations, with labels."
)
@click.option("--model", metavar="FOLDER", help="Where the model is, if the probe is for a local one.")
@click.option("--fine-tuned", is_flag=True, help="Accept --model as a fine-tuned copy of the probe's.")
@click.option("--device", default="auto", show_default=True)
def recalibrate(
    file: str, new_file: Path, table: str, model: str | None, fine_tuned: bool, device: str
) -> None:
    """Fit the probabilities of the probe in FILE to a few labelled rows of yours, and write NEW_FILE."""
    from repeng_nb.datasets import load_dataset
    from repeng_nb.datasets.conversations import inputs_of
    from repeng_nb.monitor import TruthMonitor

    if new_file.exists():
        raise click.ClickException(f"{new_file} exists. Choose another name.")
    rows = load_dataset(table, test_only=True)
    monitor = TruthMonitor.load(file, model, device, fine_tuned=fine_tuned)
    monitor = monitor.recalibrated(inputs_of(rows), rows.label, name=Path(table).stem)
    monitor.save(new_file)
    (result,) = monitor.card.files
    click.echo(
        f"Wrote {new_file}. On your {result.n} rows the AUROC is {result.auroc:.2f}, which no calibration changes. "
        f"Cross-validated, {result.lone_accuracy:.0%} of them are judged right."
    )
    for weakness in monitor.card.weaknesses:
        click.echo(f"Weak on {weakness}.")
