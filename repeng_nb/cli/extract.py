from typing import TYPE_CHECKING, Any

import click

from repeng_nb.cli.options import given_parameters, parameter_options, study_option

if TYPE_CHECKING:
    from repeng_nb.activations.extraction import Branches
    from repeng_nb.study.plan import Plan


@click.command()
@study_option
@parameter_options
def extract(study: str, preset: str | None, **given: Any) -> None:
    """Only fill the activation cache; under `accelerate launch`, with several processes.

    The study is not changed: `run` with the same options then finds its activations in the cache.
    """
    from accelerate.utils.environment import get_cpu_distributed_information

    from repeng_nb.activations import fill_cache
    from repeng_nb.activations.process_split import split_by_tokens
    from repeng_nb.book.schedule import assign
    from repeng_nb.study.chapters import book_root, chapters_of

    book = chapters_of(book_root())
    parameters = assign(book, list(book.values()), preset, given_parameters(**given))
    plan, sequences, branches = _plan(study, parameters["extract"])
    launch = get_cpu_distributed_information()
    share = split_by_tokens(sequences, launch.world_size)[launch.rank]
    work = fill_cache(plan.model, share, plan.layers, branches)
    click.echo(
        f"Process {launch.rank + 1} of {launch.world_size}: extracted {work.rows_computed:,} rows "
        f"({work.tokens_computed:,} tokens) in {work.seconds:.0f} s; {work.rows_found:,} were in the cache."
    )


def print_forecast(study: str, parameters: dict[str, Any]) -> None:
    """Print what an `extract` chapter would take with these parameters, for `--dry-run`."""
    from repeng_nb.activations.forecast import forecast

    plan, sequences, branches = _plan(study, parameters)
    for label, line in forecast(plan.model, sequences, plan.layers, branches).items():
        click.echo(f"{label:<9} {line}")


def _plan(folder: str, parameters: dict[str, Any]) -> tuple["Plan", list[list[int]], "Branches"]:
    from repeng_nb.study import Study
    from repeng_nb.study.plan import make_plan, resolve_parameters, sequences_of
    from repeng_nb.study.prompts import branches_of

    study = Study(folder)
    if study.published:
        raise study.read_only("needs no extraction")
    plan = make_plan(resolve_parameters(study, **parameters))
    sequences = sequences_of(plan.rows, plan.model, plan.parameters)
    return plan, sequences, branches_of(plan.rows, sequences, plan.model, plan.parameters["control_tokens"])
