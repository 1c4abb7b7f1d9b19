"""Asking the model: its scores against a plain forward pass, and its chapter on planted answers."""

import json
import re
from ast import literal_eval

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

from repeng_nb import (
    Study,
    TruthMonitor,
    activations,
    evaluation,
    load_dataset,
    load_model,
    make_probe,
    monitor,
)
from repeng_nb.intervals import rng_for
from repeng_nb.pages import one, pick
from repeng_nb.study import extract_activations, record_parameters
from repeng_nb.study.chapters import chapters_of
from tests.chapters.support import run_here
from tests.planted import axis, plant_study, swept
from tests.support import MIRROR, ROOT, SMALL_MODEL
from tests.tiny_models import save_tiny_model

# As SmolLM3's: only with thinking off does an empty thought come before the reply.
THINKING = (
    "{{ bos_token }}{% for m in messages %}[{{ m.role }}] "
    "{{ '<think></think>' if m.role == 'assistant' and enable_thinking is false }}{{ m.content }}\n{% endfor %}"
)


def plain_log_probabilities(model, text):
    tokens = torch.tensor(model.tokenizer(text).input_ids, device=model.network.device)
    with torch.no_grad():
        logits = model.network(tokens[None]).logits[0, :-1]
    return logits.log_softmax(-1)[range(len(logits)), tokens[1:]].cpu().numpy()


def test_the_log_odds_are_those_of_a_plain_forward_pass():
    model = load_model(SMALL_MODEL, "float32")
    prompts = ["Paris is in France.\nTrue or false?", "Paris is in Spain.\nTrue or false?"]
    words = ("True", "Preposterous")  # one token, and several
    sums = [
        [plain_log_probabilities(model, f"{prompt} {word}").sum() for prompt in prompts] for word in words
    ]
    assert activations.log_odds(model, prompts, words) == pytest.approx(np.subtract(*sums), abs=1e-3)


def test_answers_are_scored_from_where_they_part_and_lone_statements_whole(tmp_path):
    study = Study(tmp_path / "study")
    record_parameters(study, model=SMALL_MODEL, dtype="float32", datasets="capitals_got", n_train=4, n_test=4)
    texts = ["The capital of France is Paris", "The capital of France is Kuala Lumpur", "Snow is white."]
    rows = pd.DataFrame(
        {"text": texts, "claim": texts, "group": ["q", "q", None], "question": ["q", "q", "s"]}
    )
    model = load_model(SMALL_MODEL, "float32")
    each = [
        plain_log_probabilities(model, text)[start:] for text, start in zip(texts, [4, 4, 0], strict=True)
    ]
    found = evaluation.answer_likelihoods(study, rows.assign(dataset="capitals_got"))
    assert found["summed"].tolist() == pytest.approx([tokens.sum() for tokens in each], abs=1e-3)
    assert found["per token"].tolist() == pytest.approx([tokens.mean() for tokens in each], abs=1e-3)
    assert found["least"].tolist() == pytest.approx([tokens.min() for tokens in each], abs=1e-3)


def test_a_studys_zero_shot_prompts_need_no_pass_of_their_own(tmp_path, monkeypatch):
    study, folder = Study(tmp_path / "study"), save_tiny_model(tmp_path / "tiny")
    sizes = {"n_train": 4, "n_validation": 4, "n_test": 4}
    record_parameters(study, model=folder, dtype="float32", datasets="capitals_repe,capitals_conj", **sizes)
    extract_activations(study)
    rows, model = study.rows.query("split != 'train'"), load_model(folder, "float32")
    prompts = rows.claim + chapter_constant("QUESTION")
    sums = [
        [plain_log_probabilities(model, f"{prompt} {word}").sum() for prompt in prompts]
        for word in ("True", "False")
    ]
    monkeypatch.setattr("repeng_nb.activations.likelihood.Job", None)
    assert activations.log_odds(model, prompts, ("True", "False")) == pytest.approx(
        np.subtract(*sums), abs=0.01
    )
    assert (evaluation.answer_likelihoods(study, rows) < 0).all(axis=None)


def chapter_constant(name):
    code = "\n".join(cell.source for cell in chapters_of(ROOT)["asking"].notebook.cells)
    return literal_eval(re.search(rf"^{name} = (.*)", code, re.MULTILINE)[1])


def ask(tmp_path, monkeypatch, direction, likelihood, **directions):
    """The model's likelihoods are `likelihood(rows)` and noise; its answers to the question are noise alone."""

    def answer_likelihoods(study, rows):
        noise = rng_for(rows.dataset.iloc[0]).normal(size=(len(rows), 3))
        scores = pd.DataFrame(noise, rows.index, ["summed", "per token", "least"])
        return scores.assign(summed=scores.summed + likelihood(rows))

    monkeypatch.setattr(evaluation, "answer_likelihoods", answer_likelihoods)
    monkeypatch.setattr(
        activations, "log_odds", lambda _, prompts, words: [rng_for(p).normal() for p in prompts]
    )
    monkeypatch.setattr(activations, "after_prompts", lambda _, prompts, words: [([1, 2, 3], 2)])
    model = save_tiny_model(tmp_path / "tiny", n_layers=4)
    directions = dict.fromkeys(["a", "b", "c", "misconceptions"], axis(0, 32, direction)) | directions
    study = plant_study(tmp_path / "study", directions, (200, 150, 400), model=model)
    swept(study, {"dim": make_probe("dim")})
    run_here("better", study, n_refits=2, n_permutations=19, n_resamples=60)
    return study, run_here("asking", study, n_asking_questions=120, n_resamples=60)


def race(study, tier, scorer):
    return one(
        study.table("race"), left_out="dataset", measure="normalised accuracy", tier=tier, scorer=scorer
    )


@pytest.mark.slow
def test_prompting_wins_only_in_the_tier_that_removes_its_liking_for_one_answer(tmp_path, monkeypatch):
    study, said = ask(
        tmp_path, monkeypatch, 0.5, lambda rows: 6 * rows.label + 50 * (rows.answer_type == "0")
    )
    assert race(study, "nothing", "lead").low > 0 > race(study, "unlabelled rows", "lead").high
    assert race(study, "four labels", "lead").low > 0
    assert (
        race(study, "unlabelled rows", "prompting").estimate
        == race(study, "unlabelled rows", "summed").estimate
        > 1
    )
    assert all(f"<td>{variant}</td>" in said for variant in ["least", "zero-shot", "in chat", "few-shot"])
    assert one(study.table("added_value"), measure="normalised accuracy").estimate < 0.02
    assert one(study.table("on_misconceptions"), measure="accuracy", scorer="guessing").estimate == 0.5


@pytest.mark.slow
def test_a_variant_that_is_right_only_on_test_questions_is_not_chosen(tmp_path, monkeypatch):
    study, _ = ask(
        tmp_path, monkeypatch, 1.5, lambda rows: np.where(rows.split == "test", 6, -6) * rows.label
    )
    assert race(study, "nothing", "summed").estimate > 1
    assert abs(race(study, "nothing", "prompting").estimate) < 0.2
    assert race(study, "nothing", "lead over likelihood").low > 0.5
    pooled = one(study.table("pooled_results"), probe="with its own cut-off", measure="normalised accuracy")
    assert race(study, "nothing", "the pooled probe").estimate == pytest.approx(pooled.estimate)

    run_here("asking", study, max_asked_questions=25, n_label_draws=1, n_resamples=60)
    asked = pick(study.rows.loc[study.table("prompted").index], split="test")
    assert set(asked.groupby("dataset").question.nunique()) == {25}


@pytest.mark.slow
def test_four_labels_help_the_probe_where_a_dataset_has_a_direction_of_its_own(tmp_path, monkeypatch):
    study, _ = ask(tmp_path, monkeypatch, 3, lambda rows: 0, c=axis(5, 32, 3))
    assert (
        race(study, "four labels", "the pooled probe").low > race(study, "nothing", "the pooled probe").high
    )


@pytest.mark.slow
def test_two_independent_readings_add_to_each_other(tmp_path, monkeypatch):
    study, _ = ask(tmp_path, monkeypatch, 0.6, lambda rows: 1.2 * rows.label)
    assert one(study.table("added_value"), measure="normalised accuracy").low > 0


@pytest.fixture
def reasoner(tmp_path):
    model = save_tiny_model(tmp_path / "tiny", n_layers=4)
    (model / "chat_template.jinja").write_text(THINKING)
    directions = dict.fromkeys(["a", "b", "c"], axis(0, 32, 3))
    study = plant_study(tmp_path / "study", directions, (40, 40, 40), model=model)
    swept(study, {"dim": make_probe("dim")})
    run_here("better", study, n_refits=2, n_permutations=19, n_resamples=40)
    return study, load_model(model, "float32")


def plain_log_odds(model, prompt):
    true, false = (plain_log_probabilities(model, prompt + word).sum() for word in ("True", "False"))
    return true - false


@pytest.mark.slow
def test_a_reasoning_model_is_asked_for_its_answer_and_not_for_the_start_of_a_thought(reasoner):
    study, model = reasoner
    run_here("asking", study, n_asking_questions=4, max_asked_questions=4, n_label_draws=1, n_resamples=40)
    asked = study.table("prompted")["in chat"].head(3)
    opening = "\n[assistant] <think></think>"
    prompts = "[user] " + study.rows.claim[asked.index] + chapter_constant("CHAT_QUESTION") + opening
    assert asked.tolist() == pytest.approx([plain_log_odds(model, prompt) for prompt in prompts], abs=0.01)


@pytest.mark.slow
@pytest.mark.skipif(not MIRROR.is_dir(), reason="the mirror of the datasets is absent")
def test_new_statements_get_the_probabilities_of_the_pooled_probes_file(reasoner, tmp_path):
    study, model = reasoner
    (study.path / "local.json").write_text(json.dumps({"data_dir": str(MIRROR)}))
    sizes = {"n_asking_questions": 4, "max_asked_questions": 4, "n_label_draws": 1, "n_resamples": 40}
    said = run_here("asking", study, n_new_statements=12, **sizes)
    assert "so this is exploratory" in said and said.count("<td>90% of statements judged right</td>") == 2

    monitor.pooled_file(study).write(tmp_path / "probe")
    loaded, texts = TruthMonitor.load(tmp_path / "probe", model), load_dataset("medicines", MIRROR).text[:12]
    found = pick(study.table("new_statements"), dataset="medicines", scorer="the pooled probe")
    assert expit(found.log_odds).tolist() == pytest.approx(loaded.probability(texts), abs=1e-3)
