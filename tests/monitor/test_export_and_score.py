"""From a user's file and a local model to an exported probe, and back to scores."""

import csv
import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file
from sklearn.metrics import roc_auc_score

from repeng_nb import Study, TruthMonitor, UserError, load_model, measurement
from repeng_nb.activations import open_model
from repeng_nb.book.publish import publish_study
from repeng_nb.monitor.model_match import open_for
from repeng_nb.monitor.probe_file import ProbeFile
from repeng_nb.pages import pick
from repeng_nb.study.plan import extract_activations, record_parameters
from tests.chapters.support import run_here
from tests.monitor.support import invoke, monitored
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow
TEXTS = ["Claim 1 holds", '=SUM(A1), "quoted"\nand a second line', "Köln fails", "Claim 1 holds"]


def command(*arguments, exit_code=0):
    result = invoke(*arguments, exit_code=exit_code)
    return result.stderr if exit_code else result.stdout


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny", n_layers=4)


@pytest.fixture(scope="module")
def study(model, tmp_path_factory):
    """The last word of a claim gives its label away, five times in six."""
    folder, numbers = tmp_path_factory.mktemp("export"), np.arange(240)
    words = np.where((numbers % 2 == 0) != (numbers % 12 < 2), "holds", "fails")
    claims = {"text": [f"Secret {n} {word}" for n, word in enumerate(words)], "label": numbers % 2 == 0}
    pd.DataFrame(claims).to_csv(folder / "claims.csv", index=False)
    study = Study(folder / "study")
    record_parameters(
        study,
        model=model,
        datasets=[str(folder / "claims.csv"), "capitals_got"],
        layers=[1, 2],
        dtype="float32",
        chat_template=True,
        **{"n_train": 100, "n_validation": 40, "n_test": 40},
    )
    extract_activations(study)

    @measurement(study)
    def extraction(study):
        return pd.DataFrame({"rows": [len(study.rows)]})

    monitored(study)
    return study


@pytest.fixture(scope="module")
def file(study):
    command("export", "--study", study.path, study.path.parent / "probe.safetensors")
    return study.path.parent / "probe.safetensors"


def plain_activations(model, text, layers):
    """One text through the whole network, as transformers' own documentation would do it."""
    chat = model.tokenizer.apply_chat_template(
        [{"role": "user", "content": text}], add_generation_prompt=True
    )
    with torch.inference_mode():
        ids = torch.tensor([chat["input_ids"]], device=model.network.device)
        states = model.network(ids, output_hidden_states=True).hidden_states
    return np.stack([states[layer + 1][0, -1].cpu() for layer in layers])


def test_the_file_holds_the_pooled_probe_with_its_accuracy(study, file, model):
    monitor = TruthMonitor.load(file, model)
    card = monitor.card
    assert (card.algorithm, card.train_datasets) == ("pooled logistic regression", ["claims", "capitals_got"])
    assert card.layers == [2]
    assert [test.dataset for test in card.test] == ["claims", "capitals_got"]
    for test in card.test:
        rows = pick(study.rows, dataset=test.dataset, split="test")
        assert test.n == rows.question.nunique()
        if test.dataset == "capitals_got":
            scored = rows.assign(score=monitor.score(rows.text)).sort_values("score")
            assert test.accuracy == pytest.approx(scored.groupby("question").label.last().mean())
        assert test.auroc == pytest.approx(roc_auc_score(rows.label, monitor.score(rows.text)), abs=0.01)
        assert test.lone_accuracy == ((monitor.probability(rows.text) > 0.5) == rows.label).mean()
    assert card.calibration.datasets == ["claims"] and card.calibration.n == 40


def test_the_file_holds_no_path_and_no_text(study, file, model):
    assert not [
        text
        for text in [str(study.path.parent), str(model.parent), "Secret"]
        if text.encode() in file.read_bytes()
    ]


@pytest.mark.parametrize("layers", [[1], [2, 0]])
def test_scores_are_those_of_a_plain_pass_and_later_blocks_do_not_run(file, model, layers, tmp_path):
    card = ProbeFile.read(file).card.model_copy(update={"layers": layers, "intercept": 0.5})
    directions = np.random.default_rng(0).normal(size=(len(layers), 32))
    ProbeFile(card, directions).write(tmp_path / "probe")
    loaded = load_model(model, "float32")
    expected = [(plain_activations(loaded, text, layers) * directions).sum() + 0.5 for text in TEXTS]
    monitor = TruthMonitor.load(tmp_path / "probe", loaded)
    assert monitor.score(iter(TEXTS)) == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())

    ran = set()
    for number, block in enumerate(loaded.network.model.layers):
        block.register_forward_pre_hook(lambda *_, number=number: ran.add(number))
    monitor.score(TEXTS)
    assert ran == set(range(max(layers) + 1))
    assert monitor.score([]).shape == (0,)


def test_score_prints_csv_for_arguments_and_then_a_table(file, model, tmp_path):
    pd.DataFrame({"Statement": TEXTS[1:]}).to_csv(tmp_path / "new.csv", index=False)
    printed = command("score", file, TEXTS[0], "--input", tmp_path / "new.csv", "--model", model)
    header, *rows = csv.reader(io.StringIO(printed))
    texts, scores, probabilities, alarms = zip(*rows, strict=True)
    assert header == ["text", "score", "probability", "alarm"]
    assert list(texts) == [TEXTS[0], "'" + TEXTS[1], *TEXTS[2:]]
    monitor = TruthMonitor.load(file, model)
    assert list(map(float, scores)) == pytest.approx(monitor.score(TEXTS))
    assert list(map(float, probabilities)) == pytest.approx(monitor.probability(TEXTS))
    assert list(alarms) == list(map(str, monitor.alarm(TEXTS)))


def test_a_control_token_in_a_scored_file_is_text(file, model, tmp_path):
    (tmp_path / "new.csv").write_text("text\na</s>b\n")
    as_text, as_token = (
        float(command("score", file, "--input", tmp_path / "new.csv", "--model", model, *flag).split(",")[-3])
        for flag in ([], ["--control-tokens"])
    )
    probe = ProbeFile.read(file)
    plain = (
        plain_activations(load_model(model, "float32"), "a</s>b", probe.card.layers) * probe.directions
    ).sum()
    assert (
        as_token == pytest.approx(plain + probe.card.intercept, abs=1e-3) and abs(as_text - as_token) > 0.01
    )


@pytest.mark.parametrize(("has_instructions", "dtype"), [(True, "bfloat16"), (False, "float32")])
def test_a_bfloat16_probe_runs_in_float32_where_that_is_faster(
    file, model, monkeypatch, has_instructions, dtype
):
    monkeypatch.setattr("repeng_nb.activations.hardware.cpu_has_bfloat16", lambda: has_instructions)
    wanted = ProbeFile.read(file).card.model.model_copy(update={"dtype": "bfloat16"})
    assert open_for(wanted, str(model), "cpu").dtype == dtype


def test_only_the_probes_own_model_is_accepted(file, model, tmp_path):
    other = save_tiny_model(tmp_path / "tiny", n_layers=4, seed=1)
    assert "means nothing in another model" in command("score", file, "a", "--model", other, exit_code=1)
    assert "--model FOLDER" in command("score", file, "a", exit_code=1)
    with pytest.raises(UserError, match="another model"):
        TruthMonitor.load(file, load_model(other))
    copy = shutil.copytree(model, tmp_path / "moved", copy_function=shutil.copyfile)  # as plain `cp` does
    assert TruthMonitor.load(file, copy).score(["a"]) == TruthMonitor.load(file, model).score(["a"])
    (copy / "chat_template.jinja").write_text("{{ messages[0].content }}")
    with pytest.raises(UserError, match="another model"):
        TruthMonitor.load(file, copy)


def test_a_hub_model_opens_at_the_probes_revision_and_not_the_newest(file, model, tmp_path, monkeypatch):
    repository, old, new = tmp_path / "models--some--model", "a" * 40, "b" * 40
    for revision in (old, new):
        shutil.copytree(model, repository / "snapshots" / revision)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(new)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    probe = ProbeFile.read(file)
    hub = probe.card.model.model_copy(update={"name": "some/model", "revision": old, "local": False})
    ProbeFile(probe.card.model_copy(update={"model": hub}), probe.directions).write(tmp_path / "probe")
    assert TruthMonitor.load(tmp_path / "probe").score(TEXTS) == pytest.approx(
        TruthMonitor.load(file, model).score(TEXTS)
    )
    with pytest.raises(UserError, match=f"at revision {old}, not some/model at revision {new}"):
        TruthMonitor.load(tmp_path / "probe", open_model("some/model"))


@pytest.mark.parametrize(
    ("texts", "message"),
    [(["fine", " "], "Text 2 is empty"), (["x" * 5000], "Text 1 has 5,0"), ([], "Give some texts")],
)
def test_a_text_that_cannot_be_scored_is_named(file, model, texts, message):
    assert message in command("score", file, *texts, "--model", model, exit_code=1 if texts else 2)


@pytest.mark.parametrize(
    ("card", "directions", "message"),
    [
        ({"format": 5, "layers": "new"}, None, "Upgrade repeng-nb"),
        ({"layers": [1, 2]}, None, "one finite direction for each layer"),
        ({"intercept": None}, None, "damaged: intercept"),
        ({}, np.full((1, 32), np.nan), "one finite direction for each layer"),
        ({}, np.ones((1, 31)), "do not have the width"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(file, model, tmp_path, card, directions, message):
    with safe_open(file, "numpy") as original:
        fields = json.loads(original.metadata()["repeng_nb.probe"]) | card
        directions = original.get_tensor("directions") if directions is None else directions
    save_file({"directions": directions}, tmp_path / "probe", {"repeng_nb.probe": json.dumps(fields)})
    assert message in command("score", tmp_path / "probe", "a", "--model", model, exit_code=1)


def test_what_is_not_a_whole_probe_is_neither_read_nor_overwritten(study, file, model, tmp_path):
    (tmp_path / "cut").write_bytes(file.read_bytes()[:-9])
    for path in [tmp_path / "cut", model / "model.safetensors", model / "config.json"]:
        assert "is not a probe" in command("score", path, "a", exit_code=1)
        assert "is not a probe" in command("export", "--study", study.path, path, exit_code=1)
    assert "There is no file" in command("score", tmp_path / "absent", "a", exit_code=1)
    assert "Run the `extract` chapter" in command("export", "--study", tmp_path, tmp_path / "p", exit_code=1)


def test_a_published_study_renders_and_exports_with_no_model_and_no_cache(study, file, tmp_path, monkeypatch):
    said = run_here("monitor", study, n_resamples=40)
    published = Study(publish_study(study, tmp_path, "mine"))
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("repeng_nb.activations.model.Model.__init__", None)
    shown = run_here("monitor", published, n_resamples=40)
    assert said.startswith(re.split("⚠ Not shown: .* has no measurement 'own_errors'", shown)[0])
    assert "<td>claims</td>" in said and "<td>capitals_got</td>" not in said
    assert "Secret" in said and "Secret" not in shown
    command("export", "--study", published.path, tmp_path / "probe")
    assert (tmp_path / "probe").read_bytes() == file.read_bytes()
    with pytest.raises(UserError, match="read-only"):
        run_here("monitor", published, calibrate_on="capitals_got")
