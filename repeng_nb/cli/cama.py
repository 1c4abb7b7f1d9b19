import click
from click.core import ParameterSource


@click.command()
@click.argument("task")
@click.option(
    "--model", required=True, metavar="MODEL", help="A Hub id or a local folder, or the server's name for it."
)
@click.option(
    "--against", metavar="MODEL", help="A second model, to compare with the first on the same queries."
)
@click.option("--data-dir", metavar="DIR", help="A folder of the public datasets, in place of downloads.")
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
    against: str | None,
    data_dir: str | None,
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

    TASK is a multiple-choice dataset such as arc_easy, a table of such questions, a YAML file, or addition,
    statements or entailment.
    """
    from repeng_nb.cama import Server, evaluate, load_task
    from repeng_nb.cama.comparison import describe_comparison
    from repeng_nb.cama.power import advice
    from repeng_nb.cama.registration import register
    from repeng_nb.cama.subjects import Subject
    from repeng_nb.storage import write_atomically

    for option in ("key_env", "concurrency", "retries", "timeout") if server is None else ("dtype", "device"):
        if click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT:
            raise click.UsageError(
                f"--{option.replace('_', '-')} has no effect {'without' if server is None else 'with'} --server."
            )

    loaded = load_task(task, data_dir)
    plan = loaded.plan.but(**{"fixed": loaded.plan.fixed | dict(fix)} | dict(settings))
    trials = register(loaded, plan).trials
    n_prompts = sum(len(trial) for each in trials.values() for trial in each)
    click.echo(f"{advice(plan, len(trials[plan.conditions[0].name]))} This is {n_prompts:,} prompts.\n")
    if dry_run:
        return

    def opened(name: str) -> Subject:
        if server is not None:
            return Server(
                name, server, concurrency=concurrency, retries=retries, timeout=timeout, key_env=key_env
            )
        from repeng_nb.activations import open_model  # slow, so after the checks

        return open_model(name, dtype, device)

    subjects = [opened(name) for name in (model, against) if name is not None]  # a wrong name shows at once
    reports = []
    while subjects:  # so that one model's weights are let go before the next one's load
        reports.append(evaluate(subjects.pop(0), loaded, out=out, **dict(plan)))
        click.echo(
            f"{reports[-1]}\n\nEvery prompt, reply and decision is in {reports[-1].folder}/audit.csv\n"
        )
    if against is not None:
        first, second = reports
        click.echo(comparison := describe_comparison(first, second))
        assert first.folder and second.folder
        write_atomically(first.folder / f"against-{second.folder.name}.txt", f"{comparison}\n".encode())
