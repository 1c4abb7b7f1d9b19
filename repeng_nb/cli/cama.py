import click


@click.command()
@click.argument("task")
@click.option("--model", required=True, metavar="MODEL", help="A Hub id or a local folder.")
@click.option(
    "--out",
    default="cama-reports",
    show_default=True,
    metavar="DIR",
    help="Where the registration, the report and the audit table go.",
)
@click.option(
    "-p",
    "settings",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="threshold, min_coverage, n_queries, n_relevant, n_irrelevant or seed.",
)
@click.option(
    "--fix",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="Hold a setting fixed in every condition, as a deployment does.",
)
@click.option("--dtype", default="auto", show_default=True)
@click.option("--device", default="auto", show_default=True)
def cama(
    task: str,
    model: str,
    out: str,
    settings: tuple[tuple[str, str], ...],
    fix: tuple[tuple[str, str], ...],
    dtype: str,
    device: str,
) -> None:
    """Print a capability report.

    TASK is addition, statements, entailment, or a YAML file.
    """
    from repeng_nb.cama import evaluate, load_task

    loaded = load_task(task)
    plan = loaded.plan.but(**{"fixed": loaded.plan.fixed | dict(fix)} | dict(settings))

    from repeng_nb.activations import open_model  # slow, so after the checks

    report = evaluate(open_model(model, dtype, device), loaded, out=out, **dict(plan))
    click.echo(f"{report}\n\nEvery prompt, reply and decision is in {report.folder}/audit.csv")
