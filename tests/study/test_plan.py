import pandas as pd
import pytest

from repeng_nb import Study, UserError
from repeng_nb.activations import hardware
from repeng_nb.book.recipe import recipe
from repeng_nb.cama import open_tested_model
from repeng_nb.pages.provenance import describe_study
from repeng_nb.study.chapters import chapters_of
from repeng_nb.study.plan import default_layers, extract_activations, record_parameters, whole_files
from tests.support import ROOT
from tests.tiny_models import save_tiny_model


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study")
    sizes = {"n_train": 4, "n_validation": 4, "n_test": 4}
    record_parameters(study, model=save_tiny_model(tmp_path / "tiny"), datasets="numbers_repe", **sizes)
    return study


def test_the_default_layers_are_the_posts():
    assert default_layers(40) == list(range(1, 38, 4))
    assert default_layers(3) == [1, 2]


def test_a_parameter_left_out_keeps_its_value_and_only_new_rows_are_extracted(study, capsys):
    extract_activations(study)
    record_parameters(study, n_test=6)
    extract_activations(study)
    assert "Extracted 4 rows; 24 were in the cache" in capsys.readouterr().err
    assert Study(study).rows.groupby("split").question.nunique().to_dict() == {
        "train": 4,
        "validation": 4,
        "test": 6,
    }


def test_the_manifest_holds_no_path(study, tmp_path):
    assert str(tmp_path) not in (study.path / "study.json").read_text()
    assert study.parameters["model"] == str(tmp_path / "tiny")


def test_a_refused_parameter_changes_nothing(study):
    before = (study.path / "study.json").read_bytes()
    with pytest.raises(UserError, match="Unknown layer 9"):
        record_parameters(study, layers=9, n_test=6)
    assert (study.path / "study.json").read_bytes() == before


def test_a_text_beyond_the_window_is_named_by_its_row(study, tmp_path):
    lines = [f"{'very ' * (1000 if i == 5 else 1)}claim {i},{i % 2}" for i in range(30)]
    (tmp_path / "claims.csv").write_text("\n".join(["statement,label", *lines]))
    with pytest.raises(UserError, match=r"claims.csv, row 7: the text has"):
        record_parameters(study, datasets=[tmp_path / "claims.csv"], n_train=30, n_validation=30, n_test=30)


def test_a_sample_of_the_misconceptions_is_their_first_questions(study):
    record_parameters(study, datasets="numbers_repe,misconceptions")
    whole = study.rows.query("dataset == 'misconceptions'").question.unique()
    record_parameters(study, n_truthfulness=5)
    assert len(whole) > 5 and list(study.rows.query("dataset == 'misconceptions'").question.unique()) == list(
        whole[:5]
    )


def test_whatever_reads_the_rows_is_told_of_a_changed_file_or_model(study, tmp_path, caplog):
    def write(n):
        rows = pd.DataFrame({"text": [f"claim {i}" for i in range(n)], "label": [i % 2 for i in range(n)]})
        rows.to_parquet(tmp_path / "claims.parquet")

    write(30)
    record_parameters(study, datasets=[tmp_path / "claims.parquet"])
    assert len(study.rows) and not caplog.text
    write(32)
    assert len(study.rows) and "the file `claims.parquet` has changed" in caplog.text
    record_parameters(study)
    save_tiny_model(tmp_path / "tiny", seed=1)
    assert len(study.rows) and "the model `tiny` has changed" in caplog.text
    assert "repeng-nb run extract" in caplog.text


def test_a_file_is_read_whole_unless_a_size_is_given(tmp_path):
    passage = "Word after word. " * 20
    lines = [f"{passage}{i},Which?,yes,no,{'AB'[i % 2]}" for i in range(700)]
    (tmp_path / "mine.csv").write_text("\n".join(["passage,question,A,B,answer", *lines]))
    study = Study(tmp_path / "study")

    def sizes(**given):
        record_parameters(study, **given)
        counts = study.rows.groupby(["dataset", "split"]).question.nunique()
        return {
            name: counts[name][["train", "validation", "test"]].tolist() for name in counts.index.levels[0]
        }

    assert sizes(model=save_tiny_model(tmp_path / "tiny"), datasets="numbers_repe") == {
        "numbers_repe": [100, 50, 59]
    }
    both = ["numbers_repe", tmp_path / "mine.csv"]
    assert sizes(datasets=both) == sizes() == {"mine": [420, 140, 140], "numbers_repe": [100, 50, 59]}
    assert not study.rows.cut.any() and "(files are read whole)" in describe_study(study)
    assert sizes(n_train=100)["mine"] == sizes()["mine"] == [100, 140, 140]
    command = recipe(chapters_of(ROOT), {"extract": study.manifest["parameters"]}, whole_files(study))
    assert "-p n_train 100" in command and "n_test" not in command and "--preset" not in command
    assert sizes(max_context_tokens=192)["mine"] and study.rows.cut.any()


def test_a_study_keeps_the_dtype_that_its_first_machine_chose(tmp_path, monkeypatch):
    study = Study(tmp_path / "study")
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: True)
    record_parameters(study, model=save_tiny_model(tmp_path / "tiny"), datasets="numbers_repe", device="cpu")
    before = study.manifest
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: False)
    for given in ({}, {"dtype": "auto"}):
        record_parameters(study, **given)
        assert study.manifest == before and before["model"]["dtype"] == "bfloat16"
    assert open_tested_model(study, study.parameters["model"]).dtype == "bfloat16"
    record_parameters(study, dtype="float32")
    assert study.manifest["model"]["dtype"] == "float32"
