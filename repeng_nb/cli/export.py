from pathlib import Path

import click

from repeng_nb.cli.options import study_option


@click.command()
@study_option
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export(study: str, file: Path) -> None:
    """Write the study's best probe as one safetensors FILE."""
    from repeng_nb.errors import UserError
    from repeng_nb.monitor.making import probe_path
    from repeng_nb.monitor.probe_file import ProbeFile
    from repeng_nb.study import Study

    probe = ProbeFile.read(probe_path(Study(study)))
    if file.exists():
        try:
            ProbeFile.read(file)
        except UserError as error:
            raise UserError(f"{file} exists and is not a probe. Choose another name.") from error
    probe.write(file)
    card = probe.card
    click.echo(
        f"Wrote {file}: {card.algorithm} trained on {', '.join(card.train_datasets)}, "
        f"at layer {', '.join(map(str, card.layers))} of {card.model.name}.\nOn the test split of the datasets "
        "that it was calibrated on:"
    )
    for test in card.test:
        if test.dataset in card.calibration.datasets:
            click.echo(
                f"  {test.dataset}: {test.accuracy:.0%} of {test.n} questions ({test.low:.0%} to {test.high:.0%}), "
                f"and {test.lone_accuracy:.0%} of lone texts"
            )
    if not card.calibration.slope:
        click.echo(
            "True texts did not score higher on validation data, so every text gets the same probability."
        )
