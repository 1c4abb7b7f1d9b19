from pathlib import Path

import click


def _is_cama_report(place: str) -> bool:
    """Recognise a report's file, its folder, or one of the two folders above that."""
    path = Path(place).expanduser()
    folder = path.parent if path.is_file() else path
    patterns = ["audit.csv", "registration.json", "*/registration.json"]
    return not (folder / "study.json").exists() and any(any(folder.glob(pattern)) for pattern in patterns)


@click.command()
@click.argument("first")
@click.argument("second")
def compare(first: str, second: str) -> None:
    """Compare the studies FIRST and SECOND on the test questions that they share."""
    from repeng_nb.evaluation.side_by_side import compare_studies, differences
    from repeng_nb.pages.prose import with_range
    from repeng_nb.study import Study
    from repeng_nb.tables import OVERALL, pick

    if any(map(_is_cama_report, (first, second))):
        raise click.ClickException(
            "`compare` is for studies, and that is a report of CAMA. To compare two models on a task, run "
            "`repeng-nb cama TASK --model A --against B`. Replies that are in the cache are not asked for again."
        )
    studies = Study(first), Study(second)
    table = compare_studies(*studies).replace({"eval_dataset": {OVERALL: "mean of these"}})
    for name, (before, after) in differences(*studies).items():
        click.echo(f"{name}: {before} in the first, {after} in the second")
    table["cell"] = [
        with_range(row, 1, "%" if row.study in ("first", "second") else " points")
        for row in table.itertuples()
    ]
    by = ["trained", "eval_dataset", "n"]
    wide = pick(table, source="probes").pivot_table("cell", by, "study", aggfunc="first", sort=False)
    wide["the same for random directions"] = (
        pick(table, source="random", study="second − first").set_index(by).cell
    )
    click.echo("Mean test accuracy of the mid-to-late probes, with 95% intervals:\n")
    click.echo(
        wide.reset_index().sort_values("trained", ascending=False, kind="stable").to_string(index=False)
    )
