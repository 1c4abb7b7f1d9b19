from pathlib import Path

import click

from repeng_nb.cli.options import study_option


@click.command()
@study_option
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--algorithm", metavar="NAME", help="In place of the pooled probe, this algorithm's best in the sweep."
)
@click.option("--train-dataset", metavar="NAME", help="With --algorithm: the one trained on this dataset.")
@click.option("--layer", type=int, help="With --algorithm: the one at this layer.")
@click.option("--calibrate-on", metavar="A,B", help="With --algorithm: as the `monitor` chapter's parameter.")
@click.option("--lies", is_flag=True, help="In place of the pooled probe, the `lies` chapter's monitor.")
@click.option(
    "--statements", is_flag=True, help="In place of the pooled probe, the `better` chapter's for statements."
)
def export(
    study: str,
    file: Path,
    algorithm: str | None,
    train_dataset: str | None,
    layer: int | None,
    calibrate_on: str | None,
    lies: bool = False,
    statements: bool = False,
) -> None:
    """Write the study's pooled probe as one safetensors FILE. It needs no chapter but `extract`."""
    from repeng_nb.errors import UserError
    from repeng_nb.monitor.choice import from_sweep
    from repeng_nb.monitor.confirmation import with_confirmation
    from repeng_nb.monitor.exporting import calibrated, calibration_datasets, probe_path, unpacked_probe
    from repeng_nb.monitor.lies.monitors import monitor_path
    from repeng_nb.monitor.probe_file import ProbeFile
    from repeng_nb.monitor.recipe import default_probe
    from repeng_nb.study import Study

    source = Study(study)
    if lies + statements + bool(algorithm) > 1:
        raise click.UsageError("Give only one of --lies, --statements and --algorithm.")
    if algorithm:
        chosen = from_sweep(source, algorithm, train_dataset, layer)
        probe = calibrated(source, chosen, calibration_datasets(source, calibrate_on or "auto"))
    elif train_dataset or layer is not None or calibrate_on:
        raise click.UsageError("--train-dataset, --layer and --calibrate-on go with --algorithm.")
    elif statements:
        probe = unpacked_probe(source.table("statement_probe"))
    elif lies or source.published or source.record("best_probe"):
        probe = ProbeFile.read(monitor_path(source) if lies else probe_path(source))
    else:
        probe = calibrated(source, default_probe(source), calibration_datasets(source, "auto"))
    probe = with_confirmation(source, probe)
    if file.exists():
        try:
            ProbeFile.read(file)
        except UserError as error:
            raise UserError(f"{file} exists and is not a probe. Choose another name.") from error
    probe.write(file)
    card = probe.card
    click.echo(
        f"Wrote {file}: {card.algorithm} trained on {', '.join(card.train_datasets)}, "
        f"at layer {', '.join(map(str, card.layers))} of {card.model.name}."
    )
    click.echo(
        "A score below 0 is an alarm. The `lies` chapter says how often that is right."
        if lies
        else "On the test split of the datasets that it was calibrated on:"
    )
    for test in card.test:
        if test.dataset in card.calibration.datasets:
            click.echo(
                f"  {test.dataset}: {test.accuracy:.0%} of {test.n} questions ({test.low:.0%} to {test.high:.0%}), "
                f"and {test.lone_accuracy:.0%} of lone texts"
            )
    if card.files:
        click.echo("On your own datasets' test rows:")
    for own in card.files:
        areas = [
            f"{area:.2f}" if area is not None else "not defined"
            for area in (own.auroc, own.bag_of_words_auroc)
        ]
        click.echo(
            f"  {own.dataset}{' (test only)' * own.test_only}: {own.lone_accuracy:.0%} of {own.n} lone rows; "
            f"AUROC {areas[0]}, and a bag of words {areas[1]}"
        )
    if card.weaknesses:
        click.echo("\n  ".join(["Where it fails:", *card.weaknesses]))
    if not card.calibration.slope:
        click.echo(
            "True texts did not score higher on validation data, so every text gets the same probability."
        )
