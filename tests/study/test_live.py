"""After any edits, runs and restarts, a measurement gives what a fresh run would, or names the chapter to run."""

import io
import random
import runpy
import shutil
from contextlib import redirect_stdout
from unittest.mock import patch
from uuid import uuid4

import pytest

from repeng_nb import Study, make_probe, measurement
from repeng_nb.evaluation import sweep
from repeng_nb.study.chapters import Chapter
from tests.planted import axis, plant_study
from tests.study.kernel import Kernel
from tests.support import ROOT

ALGORITHMS = [("dim",), ("lda", "pca")]
# Each edit puts the second text for the first, or back again.
EDITS = [
    ("bar = 0.8", "bar = 0.3"),
    ("min_depth = 0.325", "min_depth = 0.7"),
    ("n_resamples = 40", "n_resamples = 41"),
    ("DataFrame(tests)", "DataFrame(tests).assign(doable=[True, True, False])"),
    ('"mean": ', '"mean": 2 * '),
]


def chapter():
    """The `evaluate` chapter up to its results, with a cell that prints each table."""
    sources = [
        cell.source
        for cell in Chapter(ROOT / "notebooks" / "evaluate.ipynb").notebook.cells
        if cell.cell_type == "code"
    ]
    parameters = (
        sources[0].replace("studies/quick", "study").replace("= 200", "= 40").replace("= 999", "= 19")
    )
    cells = [parameters, f"{sources[1]}\n{sources[2]}"]
    for name in ("doable", "generalisation"):
        cells.append(
            next(source for source in sources if f"def {name}(" in source) + f"\nprint({name}.to_csv())"
        )
    return cells


def train(folder, algorithms):
    """As another kernel would."""

    @measurement(Study(folder / "study"), algorithms)
    def evaluations(study, algorithms, folder):
        return sweep(study, {name: make_probe(name) for name in algorithms}, folder)


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """Activations and nothing else. Only two of the datasets share a direction."""
    folder = tmp_path_factory.mktemp("empty")
    plant_study(folder / "study", {"a": axis(0), "b": axis(0), "c": axis(1)}, (30, 30, 30), layers=(2, 3))
    return folder


@pytest.fixture
def fresh(empty, tmp_path, monkeypatch):
    """What each cell prints in a run from the top, in a new process's stead and in an empty folder."""
    known = {}

    def run(cells, algorithms):
        if (*cells, algorithms) not in known:
            folder = shutil.copytree(empty, tmp_path / uuid4().hex)
            train(folder, algorithms)
            (folder / "chapter.py").write_text("\nprint(end='\\f')\n".join(cells))
            with (
                monkeypatch.context() as here,
                patch("repeng_nb.pages.prose.display"),
                redirect_stdout(io.StringIO()) as out,
            ):
                here.chdir(folder)
                runpy.run_path(str(folder / "chapter.py"))
            known[(*cells, algorithms)] = out.getvalue().split("\f")
        return known[(*cells, algorithms)]

    return run


@pytest.fixture
def folder(empty, tmp_path):
    folder = shutil.copytree(empty, tmp_path / "live")
    train(folder, ALGORITHMS[0])
    return folder


def edited(cells, edit):
    """Returns the number of the cell that it changed."""
    before, after = edit[::-1] if any(edit[1] in cell for cell in cells) else edit
    (number,) = [number for number, cell in enumerate(cells) if before in cell]
    cells[number] = cells[number].replace(before, after)
    return number


@pytest.mark.parametrize(
    "seed", [0, pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.slow)]
)
def test_any_sequence_of_edits_runs_and_restarts(folder, fresh, seed):
    rng, cells, algorithms = random.Random(seed), chapter(), ALGORITHMS[0]
    set_up, measurements, steps = [0, 1], [2, 3], [*EDITS, "restart", "train", "train", *["run one"] * 6]
    with Kernel(folder) as kernel:
        for step in ["run all", *rng.sample(steps, len(steps)), "run all"]:
            numbers = [rng.choice(measurements)]
            if step == "run all":
                numbers = set_up + measurements
            elif step == "restart":
                kernel.restart()
                numbers = set_up + numbers
            elif step == "train":
                algorithms = ALGORITHMS[algorithms == ALGORITHMS[0]]
                train(folder, algorithms)
            elif step in EDITS:
                changed = edited(cells, step)
                numbers = (set_up if changed == 0 else [changed]) + numbers
            for number in numbers:
                shown = kernel.run(cells[number], number)
                if shown.error and step != "run all":
                    assert "Run the `evaluate` chapter first" in shown.error and "out of date" in shown.error
                else:
                    assert (shown.notices, shown.error) == ("", "")
                    assert shown.printed == (fresh(cells, algorithms)[number] if number > 1 else ""), step


def test_a_cell_that_is_not_shown_takes_only_those_that_need_it_along(tmp_path):
    with Kernel(tmp_path) as kernel:
        kernel.run("from repeng_nb import NotShown, Study; Study('study'); table = 'older'", 0)
        lacking = "def measure(): raise NotShown('it has no rows.')\ntable = measure()"
        assert "**Not shown:** it has no rows." in kernel.run(lacking, 1).notices
        for cell, source in enumerate(["half = table[:2]", "print(half)"], 2):
            shown = kernel.run(source, cell)
            assert "Not shown" in shown.notices and not shown.printed + shown.error
        assert kernel.run("typo", 4).error.startswith("NameError")
        kernel.run("table = 'newer'", 1)
        assert kernel.run("half = table[:2]; print(half)", 2).printed == "ne\n"
