import re
import subprocess
import sys
from collections import Counter
from inspect import getdoc, isclass, signature
from pkgutil import resolve_name

import pytest
from click.testing import CliRunner

import repeng_nb
from repeng_nb.book.recipe import recipe
from repeng_nb.book.schedule import assign
from repeng_nb.cli import main
from repeng_nb.study.chapters import chapters_of, in_order
from repeng_nb.study.parameters import load_preset
from repeng_nb.study.plan import DEFAULTS
from repeng_nb.study.source_code import names_read, names_written
from tests.chapters.support import repeng
from tests.support import ROOT, SMALL_MODEL


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "-p", "n_trian", "5"], "Unknown parameter 'n_trian'. Did you mean 'n_train'?"),
        (["run", "-p", "protocol", "both"], "`protocol` must be strict or post"),
        (["run", "-p", "algorithms", "dim,svm"], "`algorithms` must be some of"),
        (["run", "--preset", "huge"], "Unknown preset 'huge'"),
        (["run", "evalute"], "Did you mean 'evaluate'?"),
        (["run", "train", "-p", "bar", "0.5"], "a parameter of the `evaluate` chapter"),
        (["run", "evaluate", "-p", "bar", "80"], "`bar` must be a number from 0 to 1"),
        (["run", "--datasets", "got_city"], "Did you mean 'got_cities'?"),
        (["run", "--model", SMALL_MODEL, "-p", "layers", "30"], "has layers 0 to 29"),
        (["build"], "No chapter has been run"),
    ],
)
def test_a_mistake_gets_one_message_before_any_long_work(arguments, message, tmp_path):
    result = CliRunner().invoke(main, [*arguments, "--study", str(tmp_path)])
    assert result.exit_code == 1 and result.output.count("Error") == 1
    assert message in result.output
    assert not (tmp_path / "tables").exists()


@pytest.mark.slow
def test_an_unknown_model_gets_a_message_and_no_traceback(tmp_path):
    output = repeng("run", "--study", tmp_path, "--model", tmp_path / "absent", succeeds=False)
    assert f"Unknown model {str(tmp_path / 'absent')!r}" in output and "Traceback" not in output


@pytest.mark.parametrize("preset", ["smoke", "quick", "cpu", "paper"])
def test_presets_name_only_real_parameters(preset):
    book = chapters_of(ROOT)
    for chapter, parameters in load_preset(preset).items():
        assert parameters.keys() <= book[chapter].defaults.keys()


@pytest.mark.slow
def test_importing_and_help_load_no_torch():
    program = (
        "import sys, repeng_nb.cli, repeng_nb.evaluation, repeng_nb.pages, repeng_nb.study.plan;"
        "repeng_nb.cli.main(['run', '--help'], standalone_mode=False); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_the_recorded_command_reruns_a_chapter_whose_parameters_the_flags_would_change():
    book, extract = chapters_of(ROOT), DEFAULTS | load_preset("cpu")["extract"]
    used = {"extract": extract | {"n_train": 9}, "evaluate": {"bar": 0.5}}
    start = "repeng-nb run --study studies/mine"
    assert recipe(book, used) == f"{start} --preset cpu -p bar 0.5 -p n_train 9"
    assert recipe(book, used | {"truthfulqa": {}}).endswith(f"-p n_train 9 && {start} truthfulqa")
    apart = {"extract": extract, "cama": {"model": "b"}, "cama_probes": {"model": "a"}}
    assert recipe(book, apart).endswith(f"--appendices --model b && {start} cama_probes --model a")


@pytest.mark.parametrize("name", chapters_of(ROOT))
def test_a_chapter_has_the_skeleton_and_a_papermill_command_that_it_would_take(name):
    book = chapters_of(ROOT)
    cells = book[name].notebook.cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    first, *_, limits, last = re.findall("^## (.*)", prose, re.MULTILINE)
    assert (first, limits, last) == ("Parameters", "What it does not show", "Try it yourself")
    assert "**The question.**" in prose and "**The main limit.**" in prose
    (parameters,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    assert all("  # " in line for line in parameters.splitlines())
    command = re.search(rf"papermill notebooks/{name}.ipynb .*", prose.replace("\\\n", ""))[0]
    given = dict(re.findall(r"-p (\S+) (\S+)", command))
    assert given.pop("study") and given.keys() == assign(book, [book[name]], None, given)[name].keys()


@pytest.mark.parametrize("name", chapters_of(ROOT))
def test_a_chapters_cells_each_give_the_same_when_they_are_run_again(name):
    cells = [cell.source for cell in chapters_of(ROOT)[name].notebook.cells if cell.cell_type == "code"]
    # Otherwise a cell that is run again would read a later cell's value.
    writers = Counter(variable for cell in cells[1:] for variable in names_written(cell))
    assert not [variable for cell in cells for variable in names_read(cell) if writers[variable] > 1]


def test_chapters_run_after_those_that_they_need_whatever_the_contents_say():
    book = chapters_of(ROOT)
    assert in_order(book.values()) == list(book.values())
    backwards = [book[name] for name in ["asking", "better", "cama", "evaluate", "train"]]
    assert [chapter.name for chapter in in_order(backwards)] == [
        "cama",
        "train",
        "evaluate",
        "better",
        "asking",
    ]


def test_the_reference_has_the_whole_interface_and_each_argument_is_documented():
    page = (ROOT / "book" / "manual" / "reference.md").read_text()
    listed = re.findall(r"^\.\. auto\w+:: (\S+)(?:\n   :members: (.*))?", page, re.MULTILINE)
    assert {f"repeng_nb.{name}" for name in repeng_nb.__all__} <= {name for name, _ in listed}
    for name, members in listed:
        for part in [name, *(f"{name}.{member}" for member in members.split(", ") if member)]:
            found = resolve_name(part)
            # A class whose docstring has no parameters is not for users to call.
            is_called = "\nParameters\n" in getdoc(found) if isclass(found) else callable(found)
            takes = signature(found).parameters if is_called else []
            documented = re.findall(
                r"\w+", " ".join(re.findall(r"^(\S.*?)(?: : .*)?$", getdoc(found), re.M)[1:])
            )
            assert set(takes) - {"self"} <= set(documented), part


@pytest.mark.parametrize("preset", ["smoke", "quick", "cpu", "paper"])
def test_a_preset_gives_better_and_asking_the_same_resamples(preset):
    book = chapters_of(ROOT)
    assigned = assign(book, list(book.values()), preset, {})
    better, asking = ((book[name].defaults | assigned[name])["n_resamples"] for name in ("better", "asking"))
    assert better == asking
