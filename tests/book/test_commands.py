import subprocess
import sys

import pytest
from click.testing import CliRunner

from repeng_nb.book.chapters import chapters_of
from repeng_nb.cli import main
from repeng_nb.study.parameters import load_preset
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
        (["run", "train"], "Run the `extract` chapter first"),
        (["run", "extract", "evaluate"], "Run the `train` chapter first"),
        (["run", "train", "-p", "n_train", "5"], "a parameter of the `extract` chapter"),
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


def test_an_unknown_model_gets_a_message_and_no_traceback(tmp_path):
    output = repeng("run", "--study", tmp_path, "--model", tmp_path / "absent", succeeds=False)
    assert "absent" in output and "Traceback" not in output


@pytest.mark.parametrize("preset", ["smoke", "quick", "cpu", "paper"])
def test_presets_name_only_real_parameters(preset):
    book = chapters_of(ROOT)
    for chapter, parameters in load_preset(preset).items():
        assert parameters.keys() <= book[chapter].defaults.keys()


def test_importing_and_help_load_no_torch():
    program = (
        "import sys, repeng_nb.cli, repeng_nb.evaluation, repeng_nb.pages, repeng_nb.study.plan;"
        "repeng_nb.cli.main(['run', '--help'], standalone_mode=False); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
