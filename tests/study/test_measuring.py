"""When a measurement is reused, and when it runs again."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from uuid import uuid4

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from sklearn.linear_model import Ridge

from repeng_nb import NotShown, Study, UserError, measurement
from repeng_nb.evaluation import SweepResults
from repeng_nb.paths import PACKAGE
from tests.planted import axis, plant_study
from tests.support import ROOT

CELL = """
{before}

def helper():
    return {helper}

@measurement(study, size)
def {name}(study, size):
    print("ran {name}")
    return pd.DataFrame({{"value": [{body}]}})
"""


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture
def measure(study, tmp_path, capsys):
    """Runs a cell as a notebook would. Returns its value, and whether its step ran."""

    def run(body="size", helper="1", name="table", before="", scope=None, **values):
        cell = tmp_path / f"{uuid4().hex}.py"
        cell.write_text(CELL.format(body=body, helper=helper, name=name, before=before))
        scope = {} if scope is None else scope
        scope |= {
            "__name__": "notebook",
            "pd": pd,
            "measurement": measurement,
            "study": study,
            "size": 1,
        } | values
        exec(compile(cell.read_text(), str(cell), "exec"), scope)
        return scope[name].value[0], "ran" in capsys.readouterr().out

    return run


def publish(study):
    (study.path / "study.json").write_text(json.dumps({"format": 1, "published": {"command": "make mine"}}))


def test_is_reused_until_its_source_an_argument_or_a_helper_changes(measure):
    assert measure() == (1, True)
    assert measure(unused=3) == (1, False)
    assert measure(size=2) == (2, True)
    assert measure("size + helper()", size=2) == (3, True)
    assert measure("size + helper()", helper="5", size=2) == (7, True)


@pytest.mark.parametrize(
    ("body", "make"),
    [
        ("thing.x[0]", lambda x: pd.DataFrame({"x": [x]})),
        ("thing.x[0]", lambda x: pd.DataFrame({"identity": ["same"], "x": [x]})),
        ("thing['mine'].alpha", lambda x: {"mine": Ridge(alpha=x)}),
        ("round(thing.predict([[0]])[0])", lambda x: Ridge().fit([[0], [1]], [x, x])),
        ("max(thing)", lambda x: {0, x}),
        ("next(iter(thing))", lambda x: {x: None, 3 - x: None}),
        ("[thing for _ in 'a'][0]", lambda x: x),
        ("pd.DataFrame({'a': [1, 2]}).query('a == @thing').a.item()", lambda x: x),
        ("thing()", lambda x: lambda: x),
        ("int(thing[2500])", lambda x: np.where(np.arange(5000) == 2500, x, 0)),
    ],
)
def test_notices_a_change_inside_any_value_that_it_names(measure, body, make):
    assert [measure(body, thing=make(x)) for x in (1, 1, 2)] == [(1, True), (1, False), (2, True)]


@pytest.mark.parametrize(
    "source",
    [
        "class Thing:\n    def get(self): return X",
        "class Base:\n    n = X\nclass Thing(Base):\n    def get(self): return self.n",
        "from dataclasses import dataclass\n@dataclass\nclass Thing:\n    n: int = X\n    def get(self): return self.n",
        "class Thing:\n    @property\n    def n(self): return X\n    def get(self): return self.n",
        "def down(k): return down(k - 1) if k else X\nclass Thing:\n    def get(self): return down(3)",
    ],
)
def test_notices_an_edit_to_a_class_of_the_notebook(measure, monkeypatch, source):
    monkeypatch.setitem(sys.modules, "notebook", type(sys)("notebook"))  # which dataclasses look up
    found = [measure("Thing().get()", before=source.replace("X", str(x))) for x in (1, 1, 2)]
    assert found == [(1, True), (1, False), (2, True)]


@pytest.mark.parametrize(
    ("body", "thing"),
    [
        ("int(bool(thing))", threading.Lock()),
        ("eval('thing')", 1),
        ("thing.append(0) or 1", None),
        ("int(thing.rand() < 2)", np.random),
    ],
    ids=[
        "cannot be hashed",
        "is reached by a string",
        "is changed by the step",
        "draws from the global generator",
    ],
)
def test_in_doubt_it_runs_again(measure, body, thing):
    assert [measure(body, thing=thing or []) for _ in "ab"] == [(1, True), (1, True)]


def test_a_table_that_it_reads_needs_no_declaring_and_a_stale_one_names_its_chapter(measure, study):
    measure(name="evaluations")
    assert measure("study.table('evaluations').value[0]", name="doable") == (1, True)
    measure(name="evaluations", size=2)
    with pytest.raises(UserError, match="Run the `evaluate` chapter first.*out of date"):
        study.table("doable")
    assert measure("study.table('evaluations').value[0]", name="doable") == (2, True)
    measure("size + 0", name="evaluations", size=2)  # other code, and the same table
    assert measure("study.table('evaluations').value[0]", name="doable") == (2, False)


def test_a_table_that_it_is_handed_counts_as_read(measure, study):
    scope = {}
    measure(name="first", scope=scope)
    measure("first.value[0]", name="second", scope=scope)
    measure(name="first", size=2)
    with pytest.raises(UserError, match="'second' is out of date"):
        study.table("second")


def test_a_cached_helper_neither_outlives_nor_hides_what_it_read(measure):
    scope = {}
    measure(
        name="first",
        scope=scope,
        before="import functools\n@functools.cache\ndef read(): return study.table('first')",
    )
    assert [measure("read().value[0]", name=name, scope=scope)[0] for name in ("second", "third")] == [1, 1]
    measure(name="first", size=2)
    assert [measure("read().value[0]", name=name, scope=scope)[0] for name in ("third", "second")] == [2, 2]


def test_a_file_or_another_study_that_it_reads_counts(measure, study, tmp_path, caplog):
    file, other, found = tmp_path / "mine.csv", Study(tmp_path / "other"), []
    for x, y in [(1, 10), (1, 10), (2, 10), (2, 20)]:
        file.write_text(f"x\n{x}")
        measure(study=other, size=y)
        found.append(
            measure("pd.read_csv(file).x[0] + other.table('table').value[0]", file=file, other=other)
        )
    assert found == [(11, True), (11, False), (12, True), (22, True)]
    assert not caplog.text
    file.write_text("x\n3")
    study.table("table")
    assert "Out of date: `table`" in caplog.text and "the file `mine.csv` has changed" in caplog.text


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_project_that_was_moved_or_copied_follows_its_own_files(measure, tmp_path, monkeypatch, move):
    def measured_in(project):
        monkeypatch.chdir(project)
        return measure("pd.read_csv('mine.csv').x[0]", study=Study("study"))

    (first := tmp_path / "first").mkdir()
    (first / "mine.csv").write_text("x\n1")
    assert measured_in(first) == (1, True)
    move(first, second := tmp_path / "second")
    assert measured_in(second) == (1, False)
    (second / "mine.csv").write_text("x\n2")
    assert measured_in(second) == (2, True)


def test_ones_own_module_counts_with_its_data_and_its_caches(measure, study, tmp_path, monkeypatch):
    (tmp_path / "helpers.py").write_text(
        "import functools\nWEIGHT = 1\n@functools.cache\ndef read(study): return WEIGHT * study.table('first').value[0]"
    )
    os.utime(tmp_path / "helpers.py", (1, 1))
    monkeypatch.syspath_prepend(tmp_path)
    helpers = importlib.import_module("helpers")
    monkeypatch.setitem(
        sys.modules, "helpers", sys.modules.pop("helpers")
    )  # so that it is forgotten afterwards
    found = []
    for size, helpers.WEIGHT in [(1, 1), (1, 1), (2, 1), (2, 5)]:
        measure(name="first", size=size)
        found.append(measure("helpers.read(study)", helpers=helpers))
    assert found == [(1, True), (1, False), (2, True), (10, True)]


def test_a_chapter_that_is_saved_with_another_function_is_told(measure, study, tmp_path, monkeypatch, caplog):
    def save(body):
        cells = [new_code_cell("study = ''", metadata={"tags": ["parameters"]})]
        cells.append(new_code_cell("%%time" + CELL.format(body=body, helper="1", name="table", before="")))
        nbformat.write(new_notebook(cells=cells), tmp_path / "mine.ipynb")
        os.utime(tmp_path / "mine.ipynb", (time.time(), time.time()))

    (tmp_path / "_toc.yml").write_text("chapters: [{file: mine}]")
    monkeypatch.chdir(tmp_path)
    save("1")
    measure("2")  # edited and run, and not yet saved
    save("2")
    assert len(study.table("table")) and not caplog.text
    save("1")
    assert len(study.table("table")) and "the `mine` chapter was edited" in caplog.text


def test_files_that_come_out_the_same_leave_what_needs_them_alone(measure, study):
    def store(text, ignored):
        @measurement(study, text, ignored)
        def bulky(study, folder, text, ignored):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "part").write_text(text)
            return pd.DataFrame()

        return measure("int((study.files('bulky') / 'part').read_text())")

    assert [store("1", 0), store("1", 1), store("2", 1)] == [(1, True), (1, False), (2, True)]


def test_a_result_that_cannot_be_had_replaces_the_earlier_one_and_tells_its_readers_why(measure, study):
    def refuse():
        raise NotShown("this study has no such rows.")

    measure(name="first")
    measure("study.table('first').value[0]", name="second")
    with pytest.raises(NotShown, match="no such rows"):
        measure("refuse()", name="first", refuse=refuse)
    assert not study.has("first") and study.optional_table("first").empty
    with pytest.raises(NotShown, match="no such rows"):
        measure("study.table('first').value[0]", name="second")
    assert measure(name="first") == (1, True)


def test_a_damaged_table_is_measured_again(measure, study):
    measure()
    path = study.table_path("table")
    path.write_bytes(path.read_bytes()[:-20])
    assert measure() == (1, True)


def test_a_half_finished_step_resumes_only_while_what_it_read_is_unchanged(measure, study):
    def attempt():
        with pytest.raises(KeyboardInterrupt) as stopped:

            @measurement(study)
            def slow(study, folder):
                if not (folder / "part").exists():
                    folder.mkdir(parents=True)
                    study.table("first").to_csv(folder / "part")
                raise KeyboardInterrupt(folder, pd.read_csv(folder / "part").value[0])

        return stopped.value.args

    measure(name="first")
    started = attempt()
    assert attempt() == started and started[1] == 1
    measure(name="first", size=2)
    assert attempt()[1] == 2


def test_a_published_measurement_tells_of_an_edit_and_refuses_another_parameter(measure, study, caplog):
    measure("size + helper()")
    publish(study)
    assert measure("size + helper()") == (2, False) and not caplog.text
    assert measure("size + helper()", helper="100") == (2, False)
    assert "`table` is shown as it was published" in caplog.text and "make mine" in caplog.text
    with pytest.raises(UserError, match="size = 1, not 2.*make mine"):
        measure("size + helper()", size=2)
    with pytest.raises(UserError, match="no measurement 'other'.*make mine"):
        measure(name="other")


def test_a_refusal_names_only_a_chapters_own_parameters(measure, study):
    def thresholds(n_resamples, late):
        measure(
            "sweep.n_resamples + late", name="thresholds", sweep=SweepResults(study, n_resamples), late=late
        )

    thresholds(200, 1)
    publish(study)
    with pytest.raises(UserError, match="measured with n_resamples = 200, not 50"):
        thresholds(50, 1)
    with pytest.raises(UserError, match="measured `thresholds` with other settings") as refusal:
        thresholds(200, 2)
    assert "late" not in str(refusal.value)


SCRIPT = """
import sys
import repeng_nb as rn
from repeng_nb.evaluation import sweep
from repeng_nb.probes import make_probe
import mine

study = rn.Study("study")
if sys.argv[1] == "train":
    exec(sys.argv[2])
    @rn.measurement(study)
    def evaluations(study, folder):
        print("ran")
        return sweep(study, {"dim": make_probe("dim")}, folder).assign(mine=mine.value())
table = study.table("evaluations")
print(round(table.accuracy.mean()), table.mine[0])
"""


@pytest.mark.slow
def test_an_edit_to_the_package_or_to_ones_own_module_is_noticed(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "repeng_nb")
    (tmp_path / "data").symlink_to(ROOT / "data")
    for name in ("_toc.yml", "notebooks"):
        (tmp_path / name).symlink_to(ROOT / name)
    study = plant_study(tmp_path / "study", {"a": axis(0, length=4)})
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(*arguments, mine=1):
        (tmp_path / "mine.py").write_text(f"def value(): return {mine}")
        for path in (tmp_path / "mine.py", tmp_path / "script.py"):
            os.utime(path, (mine, mine))  # as if saved well before Python starts
        done = subprocess.run(
            [sys.executable, "script.py", *arguments, ""], cwd=tmp_path, capture_output=True, text=True
        )
        return done.stdout.split(), done.stderr

    assert run("train")[0] == ["ran", "1", "1"]
    assert run("train") == (["1", "1"], "")
    assert run("train", mine=2)[0] == ["ran", "1", "2"]

    base = package / "probes" / "base.py"
    turned = base.read_text().replace("sign = 1 if self.supervised", "sign = -1 if self.supervised")
    printed, error = run("train", f"open({str(base)!r}, 'w').write({turned!r})", mine=2)
    assert not printed and "repeng_nb has changed since Python imported it" in error
    printed, message = run("read", mine=2)
    assert (
        printed == ["1", "2"] and "Out of date: `evaluations`" in message and "repeng-nb run train" in message
    )
    study.table_path("evaluations").unlink()
    assert run("train", mine=2)[0] == ["ran", "0", "2"]


def test_in_jupyterlab_a_study_is_found_from_the_books_root(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "_toc.yml").touch()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert Study("studies/quick").path == tmp_path / "studies" / "quick"


BY_LAYER = pd.DataFrame({"layer": [1, 4, 7], "kind": ["a", "b", "a"], "value": [0.5, 0.6, 0.7]})


@pytest.mark.parametrize(
    "table",
    [
        BY_LAYER.set_index("layer"),
        BY_LAYER.set_axis([1, 4, 7]),
        BY_LAYER.set_axis(range(1, 8, 3)),
        BY_LAYER.set_index("kind"),
        BY_LAYER.set_index(["kind", "layer"]),
        BY_LAYER.pivot(index="kind", columns="layer", values="value"),
        BY_LAYER.groupby("kind").agg({"value": ["min", "max"]}),
    ],
)
def test_a_table_comes_back_with_its_labels(study, table):
    @measurement(study, table)
    def labelled(study, table):
        return table

    pd.testing.assert_frame_equal(labelled, table)
    pd.testing.assert_frame_equal(Study(study.path).table("labelled"), table)


def test_the_row_numbers_that_concat_repeats_are_renumbered(study):
    @measurement(study)
    def joined(study):
        return pd.concat([BY_LAYER, BY_LAYER])

    assert list(joined.index) == list(range(6))


@pytest.mark.parametrize(
    "body",
    [
        "len(list(folder.glob('*.parquet')))",
        "len(os.listdir(folder))",
        "int(os.environ['HOW_MANY'])",
        "pq.read_table(folder).num_rows",
    ],
)
def test_what_cannot_be_watched_is_read_afresh(measure, tmp_path, monkeypatch, body):
    (folder := tmp_path / "parts").mkdir()
    for count in (1, 2):
        BY_LAYER.head(1).to_parquet(folder / f"{count}.parquet")
        monkeypatch.setenv("HOW_MANY", str(count))
        assert measure(body, before="import os\nimport pyarrow.parquet as pq", folder=folder) == (count, True)
