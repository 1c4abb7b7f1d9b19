"""After any edits, runs and restarts, a cell shows what a fresh run would, or a message says what is out of date."""

import io
import random
import re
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

BOOKS = {"today's": ROOT, "released": ROOT / "tests" / "released" / "book"}
ALGORITHMS = [("dim",), ("lda", "pca")]
# Each edit puts the second text for the first, or back again.
EDITS = [
    ("bar = 0.8", "bar = 0.3"),
    ("min_depth = 0.325", "min_depth = 0.7"),
    ("n_resamples = 40", "n_resamples = 41"),
    (".datasets])", ".datasets]).assign(doable=[True, True, False])"),
    ('"mean": ', '"mean": 2 * '),
    ("half = generalisation.estimate / 2", "half = generalisation.estimate / 3"),
]


def chapter(book):
    """The `evaluate` chapter up to its results, with a cell that prints each table."""
    sources = [
        cell.source
        for cell in Chapter(book / "notebooks" / "evaluate.ipynb").notebook.cells
        if cell.cell_type == "code"
    ]
    parameters = (
        sources[0].replace("studies/quick", "study").replace("= 200", "= 40").replace("= 999", "= 19")
    )
    cells = [parameters, sources[1]]
    for name in ("doable", "generalisation"):
        cells.append(
            next(source for source in sources if f"def {name}(" in source) + f"\nprint({name}.to_csv())"
        )
    return [*cells, "half = generalisation.estimate / 2", "print(half.tolist(), late)"]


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


@pytest.mark.parametrize(("book", "seed"), [("today's", 0), ("today's", 1), ("released", 2)])
def test_any_sequence_of_edits_runs_and_restarts(folder, fresh, book, seed):
    rng, cells, algorithms = random.Random(seed), chapter(BOOKS[book]), ALGORITHMS[0]
    steps = [*EDITS, "restart", "train", "train", *["run one"] * 14, *["run below"] * 5]
    told = restarted = 0
    with Kernel(folder) as kernel:
        for step in ["run all", *rng.sample(steps, len(steps)), "run all"]:
            start = rng.randrange(len(cells))
            if step == "restart":
                kernel.restart()
                restarted, numbers = True, [0, 1]
            elif step == "train":
                algorithms, numbers = ALGORITHMS[algorithms == ALGORITHMS[0]], [start]
                train(folder, algorithms)
            elif step in EDITS:
                numbers = [edited(cells, step), start]
            else:
                numbers = {
                    "run one": [start],
                    "run below": range(start, len(cells)),
                    "run all": range(len(cells)),
                }[step]
            for number in numbers:
                shown = kernel.run(cells[number], number)
                if step != "run all" and (shown.notices or shown.error):
                    undefined = restarted and shown.error.startswith("NameError")
                    assert undefined or "out of date" in (shown.notices + shown.error).lower(), shown
                    told += 1
                else:
                    assert (shown.notices, shown.error) == ("", "")
                    assert shown.printed == (fresh(cells, algorithms)[number] if number > 1 else ""), step
    assert told


@pytest.mark.parametrize("book", BOOKS)
def test_the_cells_below_an_edit_need_no_restart_and_nor_does_running_the_parameters_again(
    folder, fresh, book
):
    cells = chapter(BOOKS[book])
    with Kernel(folder) as kernel:
        before = [kernel.run(cell, number) for number, cell in enumerate(cells)]
        kernel.run(cells[0], 0)
        assert kernel.run(cells[3], 3) == before[3]

        kernel.run(cells[edited(cells, EDITS[3])], 2)
        assert "Out of date:** `half`." in kernel.run(cells[5], 5).notices
        after = kernel.run(cells[3], 3)
        assert after != before[3] and (after.printed, after.notices) == (fresh(cells, ALGORITHMS[0])[3], "")


MEASURED = """%%time
@measurement(study)
def over(study):
    return pd.DataFrame({"n": [sum(x > a for x in [1, 2, 3, 4])]})
"""
SET_UP = "import pandas as pd\nfrom repeng_nb import *\nstudy = Study(study)\nlate = [k]"
# Each is a cell's name, its source, and the variables that it is told are out of date.
RUNS = [
    ("parameters", "study = 'one'\nk = 1", ""),
    ("set-up", SET_UP, ""),
    ("uses", "z = study.path.name, late", ""),
    ("set-up", SET_UP, ""),
    ("shows", "print(z)", ""),
    ("parameters", "study = 'two'\nk = 1", ""),
    ("shows", "print(z, pd.NA)", "`z`."),
    ("set-up", SET_UP, ""),
    ("defines", "def twice():\n    return 2 * a", ""),
    ("a", "a = 3", ""),
    ("calls", "%time b = twice()", ""),
    ("measures", MEASURED, ""),
    ("a", "a = 0", ""),
    ("shows", "%%capture\nprint(b)", "`b`."),
    ("shows", "print(over)", "`over`."),
    ("measures", MEASURED, ""),
    ("shows", "assert over.n[0] == 4", ""),
    ("narrows", "over = over[over.n > 9]", ""),
    ("narrows", "over = over[over.n > 0]", "its own earlier `over`."),
    ("adds", "a += 1", ""),
    ("adds", "a += 1", "its own earlier `a`."),
]


def test_a_cell_is_told_of_each_outdated_variable_and_of_no_other(tmp_path):
    with Kernel(tmp_path) as kernel:
        for cell, source, told in RUNS:
            shown = kernel.run(source, cell)
            assert not shown.error and bool(shown.notices) == bool(told), (source, shown)
            assert re.search(rf"(\*\*|read) {told}", shown.notices) or not told, shown
