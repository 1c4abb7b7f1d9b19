import click
from click.core import ParameterSource


@click.command()
@click.argument("task")
@click.option(
    "--model", required=True, metavar="MODEL", help="A Hub id or a local folder, or the server's name for it."
)
@click.option(
    "--server",
    metavar="URL",
    help="Ask an OpenAI-compatible server, such as http://localhost:8000/v1.",
)
@click.option(
    "--key-env",
    metavar="NAME",
    help="The variable that holds the server's key. Without it only OpenAI's own API gets one, OPENAI_API_KEY.",
)
@click.option(
    "--concurrency", default=8, show_default=True, help="Requests to the server that run side by side."
)
@click.option("--retries", default=5, show_default=True, help="How often a failed request is repeated.")
@click.option(
    "--timeout", default=600.0, show_default=True, help="Seconds to wait for one of the server's replies."
)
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
@click.option("--dry-run", is_flag=True, help="Only say how many queries a verdict needs.")
def cama(
    task: str,
    model: str,
    server: str | None,
    key_env: str | None,
    concurrency: int,
    retries: int,
    timeout: float,
    out: str,
    settings: tuple[tuple[str, str], ...],
    fix: tuple[tuple[str, str], ...],
    dtype: str,
    device: str,
    dry_run: bool,
) -> None:
    """Print a capability report.

    TASK is addition, statements, entailment, or a YAML file.
    """
    from repeng_nb.cama import Server, evaluate, load_task
    from repeng_nb.cama.power import advice
    from repeng_nb.cama.registration import register
    from repeng_nb.cama.subjects import Subject

    for option in ("key_env", "concurrency", "retries", "timeout") if server is None else ("dtype", "device"):
        if click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT:
            raise click.UsageError(
                f"--{option.replace('_', '-')} has no effect {'without' if server is None else 'with'} --server."
            )

    loaded = load_task(task)
    plan = loaded.plan.but(**{"fixed": loaded.plan.fixed | dict(fix)} | dict(settings))
    trials = register(loaded, plan).trials
    n_prompts = sum(len(trial) for each in trials.values() for trial in each)
    click.echo(f"{advice(plan, len(trials[plan.conditions[0].name]))} This is {n_prompts:,} prompts.\n")
    if dry_run:
        return

    if server is None:
        from repeng_nb.activations import open_model  # slow, so after the checks

        subject: Subject = open_model(model, dtype, device)
    else:
        subject = Server(
            model, server, concurrency=concurrency, retries=retries, timeout=timeout, key_env=key_env
        )
    report = evaluate(subject, loaded, out=out, **dict(plan))
    click.echo(f"{report}\n\nEvery prompt, reply and decision is in {report.folder}/audit.csv")
