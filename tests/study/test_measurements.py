import json

import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

from repeng_nb import Study, UserError
from repeng_nb.study import checked

NOTEBOOK = """
def helper():
    return {helper}

@study.measurement(needs={needs})
def {name}():
    print("ran {name}")
    return pd.DataFrame({{"value": [{body}]}})
"""


@pytest.fixture
def measure(tmp_path, capsys):
    """Runs a cell as a notebook would, and says whether its step ran."""

    def run(body="size", helper="1", name="table", needs=(), **values):
        cell = tmp_path / f"cell{len(list(tmp_path.glob('*.py')))}.py"
        cell.write_text(NOTEBOOK.format(body=body, helper=helper, name=name, needs=list(needs)))
        scope = {"__name__": "notebook", "pd": pd, "study": Study(tmp_path / "study"), "size": 1} | values
        exec(compile(cell.read_text(), str(cell), "exec"), scope)
        return scope[name].value[0], "ran" in capsys.readouterr().out

    return run


def test_is_reused_until_something_that_it_uses_changes(measure):
    assert measure() == (1, True)
    assert measure(unused=3) == (1, False)
    assert measure(size=2) == (2, True)
    assert measure("size + helper()", size=2) == (3, True)
    assert measure("size + helper()", helper="5", size=2) == (7, True)
    assert measure("[size for _ in 'a'][0]", size=8) == (8, True)
    assert measure("[size for _ in 'a'][0]", size=9) == (9, True)


@pytest.mark.parametrize(
    ("body", "make"),
    [
        ("thing.x[0]", lambda x: pd.DataFrame({"x": [x]})),
        ("thing['mine'].alpha", lambda x: {"mine": RidgeClassifier(alpha=x)}),
        ("max(thing)", lambda x: {0, x}),
    ],
)
def test_notices_a_change_inside_a_table_an_estimator_or_a_set(measure, body, make):
    assert [measure(body, thing=make(x)) for x in (1, 1, 2)] == [(1, True), (1, False), (2, True)]


def test_a_table_whose_input_changed_is_refused_by_its_chapters_name(measure, tmp_path):
    measure(name="extraction")
    measure(name="evaluations", needs=["extraction"])
    measure(name="doable", needs=["evaluations"])
    measure(name="extraction", size=2)
    with pytest.raises(UserError, match="Run the `evaluate` chapter first.*out of date"):
        Study(tmp_path / "study").table("doable")
    assert measure(name="evaluations", needs=["extraction"]) == (1, True)


def test_a_damaged_table_is_measured_again(measure, tmp_path):
    measure()
    path = Study(tmp_path / "study").table_path("table")
    path.write_bytes(path.read_bytes()[:-20])
    assert measure() == (1, True)


def test_a_published_measurement_survives_an_edit_but_refuses_another_parameter(measure, tmp_path):
    measure()
    (tmp_path / "study" / "study.json").write_text(
        json.dumps({"format": 1, "published": {"command": "make mine"}})
    )
    assert measure("size + 100") == (1, False)
    with pytest.raises(UserError, match="size = 1, not 2.*make mine"):
        measure(size=2)
    with pytest.raises(UserError, match="no measurement 'other'.*make mine"):
        measure(name="other")


def test_in_jupyterlab_a_study_is_found_from_the_books_root(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "_toc.yml").touch()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert Study("studies/quick").path == tmp_path / "studies" / "quick"


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("layers", "[3, 1]", [1, 3]),
        ("layers", 3, [3]),
        ("datasets", "a, my file.csv", ["a", "my file.csv"]),
        ("datasets", '["a", "b"]', ["a", "b"]),
        ("chat_template", "false", False),
        ("n_train", "100", 100),
    ],
)
def test_parameters_are_read_as_papermill_passes_them(name, typed, meant):
    assert checked(name, typed) == meant


@pytest.mark.parametrize(
    ("name", "typed"),
    [("layers", "mid"), ("n_train", 1.5), ("n_test", 0), ("protocol", "both"), ("min_depth", 13)],
)
def test_a_bad_parameter_is_named(name, typed):
    with pytest.raises(UserError, match=f"`{name}` must be"):
        checked(name, typed)
