"""Asking the model: its scores against a plain forward pass, and its chapter on planted answers."""

import numpy as np
import pandas as pd
import pytest
import torch

from repeng_nb import Study, activations, evaluation, load_model, make_probe
from repeng_nb.intervals import rng_for
from repeng_nb.pages import one, pick
from repeng_nb.study import record_parameters
from tests.chapters.support import run_here
from tests.planted import axis, plant_study, swept
from tests.support import SMALL_MODEL
from tests.tiny_models import save_tiny_model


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


def ask(tmp_path, monkeypatch, direction, likelihood):
    """The model's likelihoods are `likelihood(rows)` and noise; its answers to the question are noise alone."""

    def answer_likelihoods(study, rows):
        scores = likelihood(rows) + rng_for(rows.dataset.iloc[0]).normal(size=len(rows))
        return pd.DataFrame(
            {"summed": scores, "per token": rng_for(len(rows)).normal(size=len(rows))}, rows.index
        )

    monkeypatch.setattr(evaluation, "answer_likelihoods", answer_likelihoods)
    monkeypatch.setattr(
        activations, "log_odds", lambda _, prompts, words: [rng_for(p).normal() for p in prompts]
    )
    model = save_tiny_model(tmp_path / "tiny", n_layers=4)
    directions = dict.fromkeys(["a", "b", "c", "misconceptions"], axis(0, 32, direction))
    study = plant_study(tmp_path / "study", directions, (200, 150, 400), model=model)
    swept(study, {"dim": make_probe("dim")})
    run_here("better", study, n_search_banks=0, shrinkages="1", n_resamples=60)
    return study, run_here("asking", study, n_asking_questions=120, n_resamples=60)


@pytest.mark.slow
def test_asking_wins_once_its_liking_for_one_answer_is_removed(tmp_path, monkeypatch):
    study, said = ask(
        tmp_path, monkeypatch, 0.5, lambda rows: 6 * rows.label + 50 * (rows.answer_type == "0")
    )
    assert "prompting the model?** On a new dataset, no" in said
    assert "chose `summed, centred` for 3 of the datasets" in said
    variants = pick(study.table("by_variant"), protocol="strict").set_index("variant").estimate
    assert (
        len(variants) == 8
        and variants["summed, centred"] > 1
        and variants.drop("summed, centred").max() < 0.3
    )
    assert one(study.table("added_value"), measure="gain over asking").estimate < 0.02
    assert one(study.table("on_misconceptions"), protocol="strict", scorer="guessing").estimate == 0.5


@pytest.mark.slow
def test_a_variant_that_is_right_only_on_test_questions_is_not_chosen(tmp_path, monkeypatch):
    study, said = ask(
        tmp_path, monkeypatch, 1.5, lambda rows: np.where(rows.split == "test", 6, -6) * rows.label
    )
    assert "prompting the model?** On a new dataset, yes" in said and "chose `summed" not in said
    table = pick(study.table("against_asking"), probe="the pooled probe", left_out="dataset")
    assert abs(one(table, measure="asking").estimate) < 0.2
    searched = one(study.table("better_scores"), left_out="dataset", probe="searched")
    assert one(table, measure="its score").estimate == pytest.approx(searched.estimate)


@pytest.mark.slow
def test_two_independent_readings_add_to_each_other(tmp_path, monkeypatch):
    study, said = ask(tmp_path, monkeypatch, 0.6, lambda rows: 1.2 * rows.label)
    gain = one(study.table("added_value"), measure="gain over asking")
    assert gain.low > 0 and "**Yes.** Mixing in the probe" in said


@pytest.mark.slow
def test_a_limit_on_the_questions_asked_holds_for_every_split_and_widens_the_interval(tmp_path, monkeypatch):
    study, _ = ask(tmp_path, monkeypatch, 1.5, lambda rows: 1.2 * rows.label)
    whole = one(study.table("by_variant"), protocol="strict", variant="summed")
    run_here("asking", study, max_asked_questions=25, n_resamples=60)
    asked = study.rows.loc[study.table("answers").place]
    assert set(asked.groupby(["dataset", "split"]).question.nunique()) == {25}
    few = one(study.table("by_variant"), protocol="strict", variant="summed")
    assert few.low < whole.estimate < few.high and few.high - few.low > 2 * (whole.high - whole.low)
