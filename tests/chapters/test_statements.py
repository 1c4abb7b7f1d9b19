"""The statement probe and its confirmation, on planted activations."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from repeng_nb import TruthMonitor, load_dataset, load_model, measurement
from repeng_nb.cli import main
from repeng_nb.datasets.conversations import as_text, inputs_of
from repeng_nb.datasets.facts import DOMAINS
from repeng_nb.intervals import rng_for
from repeng_nb.monitor import confirmation, exporting, files, readings
from repeng_nb.monitor.probe_file import ProbeFile, Prompt
from repeng_nb.pages import pick
from tests.chapters.support import run_here
from tests.planted import axis, planted
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

HIDDEN, UNSEEN = 32, confirmation.unseen_rows()
STATEMENTS = pd.concat(load_dataset(f"{domain}_got").assign(dataset=domain) for domain in DOMAINS)
QUESTIONS = pd.concat(load_dataset(f"{domain}_repe") for domain in DOMAINS)
TRUTH = dict(
    zip(
        [*STATEMENTS.text, *QUESTIONS.claim, *UNSEEN.text],
        [*STATEMENTS.label, *QUESTIONS.label, *UNSEEN.label],
        strict=True,
    )
)


def planted_read(strength, silent=()):
    """Truth lies along the first axis."""

    def one(text, prompt, layer):
        signal = strength * (TRUTH[text] - 0.5) * (text not in silent)
        return rng_for(text, prompt, layer).normal(size=HIDDEN) + signal * np.eye(HIDDEN)[0]

    def read(model, inputs, prompts, layers):
        return {
            name: np.array([[one(as_text(given), prompt, layer) for layer in layers] for given in inputs])
            for name, prompt in prompts.items()
        }

    return read


def trained(tmp_path, monkeypatch, read):
    model = save_tiny_model(tmp_path / "tiny", n_layers=4, hidden_size=HIDDEN)
    study = planted(tmp_path, {"a": axis(0, HIDDEN)}, sizes=(60, 60, 60), layers=(2, 3), model=model)

    @measurement(study)
    def extraction(study):
        """Stand in for the table which says that a model was read."""
        return study.rows[["dataset"]].drop_duplicates()

    monkeypatch.setattr("repeng_nb.monitor.read_activations", read)
    monkeypatch.setattr(
        "repeng_nb.monitor.true_or_false", lambda _, texts, *__: rng_for(len(texts)).normal(size=len(texts))
    )
    return study, run_here("better", study, n_statement_questions=12, n_refits=2, n_resamples=60)


def confirmed(study):
    """Run the `monitor` chapter, and give its text and its verdict on each claim for the statement probe."""
    text = run_here("monitor", study, n_permutations=99, n_unseen_resamples=60)
    verdict = r"\s*<td>((?:holds|refuted): .*?)</td>"
    return text, {claim: ours for claim, _, ours in re.findall(rf"<td>(.*?)</td>{verdict}{verdict}", text)}


@pytest.mark.slow
def test_the_probe_finds_planted_truth_and_a_set_without_the_signal_refutes_it(tmp_path, monkeypatch):
    read = planted_read(6, silent=set(pick(UNSEEN, dataset="french").text))
    study, text = trained(tmp_path, monkeypatch, read)
    probe = exporting.unpacked_probe(study.table("statement_probe"))
    assert "against permuted labels, p\N{NBSP}=\N{NBSP}0.001. Its lead" in text and not probe.card.weaknesses
    left_out = study.table("statement_scores")
    right = ((left_out.probability > 0.5) == left_out.label).groupby(left_out.scorer).mean()
    assert right["the probe"] > 0.95 and right["prompting"] < 0.65

    text, verdicts = confirmed(study)
    for claim in ["carries over", "is useful", "its cut-off holds"]:
        assert verdicts[claim] == "refuted: passes on 3 of 4 sets"
    assert [claim for claim in verdicts if verdicts[claim].startswith("holds")] == ["beats asking"]
    assert "above chance on 3 of 4 new sets" in text and "not the registered ones" in text
    file = tmp_path / "probe.safetensors"
    output = (
        CliRunner().invoke(main, ["export", "--study", str(study.path), "--statements", str(file)]).output
    )
    (weakness,) = ProbeFile.read(file).card.weaknesses
    assert weakness.startswith("french: it ranks poorly") and weakness in output
    assert ProbeFile.read(file).hash == probe.hash


@pytest.mark.slow
def test_with_no_signal_nothing_is_found(tmp_path, monkeypatch):
    study, text = trained(tmp_path, monkeypatch, planted_read(0))
    assert float(re.search(r"p\s=\s([\d.]+)\. Its lead", text)[1]) > 0.05
    assert not [verdict for verdict in confirmed(study)[1].values() if verdict.startswith("holds")]


def test_the_unseen_sets_are_the_registered_ones_and_give_nothing_away_to_a_bag_of_words():
    assert confirmation.hash_of_rows(UNSEEN) == confirmation.registration()["rows"]
    assert UNSEEN.text.is_unique and not UNSEEN.text.isin([*STATEMENTS.text, *QUESTIONS.claim]).any()
    for _, rows in UNSEEN.groupby("dataset"):
        true, false = (sorted(" ".join(side.text).split()) for _, side in rows.groupby("label"))
        assert len(rows) == 96 and sorted("".join(true)) == sorted("".join(false))
        assert abs(roc_auc_score(rows.label, files.cross_validated_words(rows, 0)) - 0.5) < 0.1


@pytest.mark.parametrize(
    ("name", "is_registered"),
    [("smollm2-360m", True), ("smollm2-1.7b", False), ("smollm3-3b", True)],
)
def test_a_published_confirmation_is_of_the_exported_probe_and_counts_only_if_registered(name, is_registered):
    scored = pd.read_parquet((study := ROOT / "data" / "studies" / name) / "tables" / "unseen_scores.parquet")
    hashes = scored.query("scorer != 'asking'").groupby("scorer").hash.first()
    assert ProbeFile.read(study / exporting.FILE_NAME).hash == hashes["the pooled probe"]
    same = hashes == pd.Series(confirmation.registration()["probes"][name])
    assert same.to_dict() == {"the pooled probe": is_registered, "the statement probe": True}
    assert confirmation.is_registered(scored) == is_registered
    assert not confirmation.is_registered(scored.assign(label=~scored.label))


def test_a_probe_with_a_question_scores_what_the_chapters_read_and_is_refused_by_older_readers(tmp_path):
    model = load_model(save_tiny_model(tmp_path / "tiny"), "float32")
    prompt = Prompt(chat_template=False, trained_on=[], calibrated_on=[], question="\nTrue?")
    card = ProbeFile.read(ROOT / "data" / "studies" / "smollm2-135m" / exporting.FILE_NAME).card
    card = card.model_copy(update={"prompt": prompt, "layers": [1], "intercept": 0.0})
    monitor = TruthMonitor(ProbeFile(card, np.ones((1, HIDDEN))), model, fine_tuned=True)
    inputs = inputs_of(UNSEEN.groupby("dataset").head(1))
    expected = readings.read_activations(model, inputs, {"": prompt}, [1])[""].sum(axis=(1, 2))
    assert monitor.score(inputs) == pytest.approx(expected, abs=1e-3)
    tokens = model.tokenizer(inputs[0] + "\nTrue?", return_tensors="pt").to(model.network.device)
    plain = model.network(**tokens, output_hidden_states=True).hidden_states[2][0, -1].sum().item()
    assert expected[0] == pytest.approx(plain, abs=1e-3) and card.as_json().startswith('{"format":3')
    with pytest.raises(ValueError, match="no score for a token"):
        monitor.score_tokens(inputs[0])
