from pathlib import Path
from typing import TYPE_CHECKING

import click

from repeng_nb.cli.options import false_alarms_option, study_option

if TYPE_CHECKING:
    from repeng_nb.monitor import Card


@click.command()
@study_option
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@false_alarms_option
@click.option(
    "--algorithm", metavar="NAME", help="In place of the monitor, this algorithm's best in the sweep."
)
@click.option("--train-dataset", metavar="NAME", help="With --algorithm: the one trained on this dataset.")
@click.option("--layer", type=int, help="With --algorithm: the one at this layer.")
@click.option("--calibrate-on", metavar="A,B", help="With --algorithm: as the `monitor` chapter's parameter.")
def export(
    study: str,
    file: Path,
    false_alarms: float | None,
    algorithm: str | None,
    train_dataset: str | None,
    layer: int | None,
    calibrate_on: str | None,
) -> None:
    """Write the study's monitor, with its cut-off, as one safetensors FILE. It needs no chapter but `extract`."""
    from repeng_nb import monitor
    from repeng_nb.errors import UserError
    from repeng_nb.monitor.alarms import FALSE_ALARMS, with_alarm
    from repeng_nb.monitor.choice import from_sweep
    from repeng_nb.monitor.examples import study_examples
    from repeng_nb.monitor.probe_file import NO_CUTOFF, ProbeFile
    from repeng_nb.study import Study

    if not algorithm and (train_dataset or layer is not None or calibrate_on):
        raise click.UsageError("--train-dataset, --layer and --calibrate-on go with --algorithm.")
    if file.exists():
        try:
            ProbeFile.read(file)
        except UserError as error:
            raise UserError(f"{file} exists and is not a probe. Choose another name.") from error
    source, rate = Study(study), FALSE_ALARMS
    if not algorithm and (source.published or source.record("best_probe")):
        probe = ProbeFile.read(monitor.probe_path(source))
        rate = getattr(source.record("best_probe"), "parameters", {}).get("false_positive_rate", rate)
        judged = source.table("monitor_scores") if false_alarms else source.optional_table("monitor_scores")
    else:
        source.require("rows")
        examples = (
            study_examples(source, calibrate_on or "auto") if algorithm else monitor.load_examples(source)
        )
        chosen = from_sweep(source, algorithm, train_dataset, layer) if algorithm else examples.train(source)
        probe = monitor.make_file(source, chosen, examples, rate)
        judged = monitor.judged_rows(monitor.scored_rows(source, chosen, examples))
    if false_alarms:
        probe = ProbeFile(with_alarm(probe.card, judged, false_alarms, must=True), probe.directions)
    probe.write(file)
    _describe(probe.card, file)
    if not probe.card.alarm:
        reason = monitor.too_few((judged.calibrates & judged.label).sum(), rate) if len(judged) else ""
        click.echo(f"{NO_CUTOFF} {reason}".strip())


def _describe(card: "Card", file: Path) -> None:
    click.echo(
        f"Wrote {file}: {card.algorithm} trained on {', '.join(card.train_datasets)}, "
        f"at layer {', '.join(map(str, card.layers))} of {card.model.name}."
    )
    click.echo("On the test split of the datasets that it was calibrated on:")
    for test in card.test:
        if test.dataset in card.calibration.datasets:
            click.echo(
                f"  {test.dataset}: AUROC {test.auroc:.2f}; {test.lone_accuracy:.0%} of lone texts judged right"
            )
    if card.files:
        click.echo("On your own datasets' test rows:")
    for own in card.files:
        area, words = (
            "not defined" if x is None else f"{x:.2f}" for x in (own.auroc, own.bag_of_words_auroc)
        )
        click.echo(
            f"  {own.dataset}{' (test only)' * own.test_only}: {own.lone_accuracy:.0%} of {own.n} lone rows; "
            f"AUROC {area}, and a bag of words {words}"
        )
    if card.alarm:
        click.echo("\n  ".join([f"{card.alarm} On test rows it flags:", *map(str, card.alarm.test)]))
    if card.weaknesses:
        click.echo("\n  ".join(["Where it fails:", *card.weaknesses]))
    if not card.calibration.slope:
        click.echo(
            "True texts did not score higher on validation data, so every text gets the same probability."
        )
