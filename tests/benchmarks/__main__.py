"""`python -m tests.benchmarks [SECTION...]`: prints the tables of the manual's performance page."""

import platform
from importlib import import_module
from importlib.metadata import version

import click
import torch

from repeng_nb.errors import UserError
from tests.benchmarks import extraction
from tests.support import MIRROR

SECTIONS = {
    "extraction": extraction.against_peers,
    "conversations": lambda data_dir: extraction.with_a_system_prompt(),
    "limit": extraction.against_the_limit,
    "scaling": lambda data_dir: extraction.at_ten_times_the_rows(),
    "gpu": lambda data_dir: import_module("tests.benchmarks.gpu").main(),
    "precision": lambda data_dir: import_module("tests.benchmarks.precision").main(),
    "prompts": lambda data_dir: import_module("tests.benchmarks.prompts").main(data_dir),
    "generation": lambda data_dir: import_module("tests.benchmarks.generation").main(),
    "widening": lambda data_dir: import_module("tests.benchmarks.widening").main(),
    "commands": lambda data_dir: import_module("tests.benchmarks.commands").main(),
    "sweep": lambda data_dir: import_module("tests.benchmarks.sweep").main(),
    "error-rate": lambda data_dir: import_module("tests.benchmarks.error_rate").main(),
    "watching": lambda data_dir: import_module("tests.benchmarks.watching").main(),
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--data-dir",
    default=str(MIRROR) if MIRROR.is_dir() else None,
    help="A folder of the public datasets, in place of the Hub.",
)
def main(sections, data_dir):
    """Run the named benchmarks (default: all). Leave the machine idle meanwhile."""
    packages = ", ".join(f"{package} {version(package)}" for package in ("torch", "transformers"))
    processor = f"{platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"
    print(f"{processor}, {torch.get_num_threads()} threads, {packages}\n")
    for section in sections or SECTIONS:
        print(f"## {section}\n", flush=True)
        try:
            SECTIONS[section](data_dir)
        except UserError as error:
            raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
