"""Users say what is trained on: sets for testing only, the pool, families and entities."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from repeng_nb import Study, TruthMonitor, UserError, measurement
from repeng_nb.book.publish import publish_study
from repeng_nb.intervals import auroc_draws, rng_for, weights, with_interval
from repeng_nb.monitor import probe_path
from repeng_nb.pages import pick
from repeng_nb.study.plan import record_parameters
from tests.chapters.support import run_here
from tests.planted import axis, swept
from tests.tiny_models import save_tiny_model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, numbers, words=("is", "is"), **columns):
    """A true and a false statement about each number. Different `words` give the label away."""
    rows = [
        (f"{name} {n} {word} {n}{i}", not i, f"Thing {n}") for n in numbers for i, word in enumerate(words)
    ]
    pd.DataFrame(rows, columns=["text", "label", "entity"]).assign(**columns).to_csv(
        f"{name}.csv", index=False
    )
    return f"{name}.csv"


def recorded(model, folder="study", **parameters):
    record_parameters(study := Study(folder), model=model, layers=[2], n_train=200, **parameters)
    return study


def test_an_entity_has_one_split_in_all_files_and_none_of_a_test_set_is_trained_on(model):
    files = [write("a", range(80)), write("b", range(79, 9, -1), entity=lambda rows: rows.entity.str.upper())]
    rows = recorded(model, datasets=files, test_only=write("held", range(20))).rows
    number = rows.text.str.split().str[1].astype(int)
    assert set(rows.groupby(number).split.nunique()) == {1} and rows.split.nunique() == 3
    assert set(rows.split[number < 20]) == {"test"} and (rows.dataset == "held").sum() == 40


def test_no_spelling_of_a_held_out_text_and_no_turn_of_its_conversation_is_trained_on(model):
    def row(n, n_turns, spell=str):
        turns = [{"role": role, "content": f"{role} {n}"} for role in ["user", "assistant"] * 2][:n_turns]
        return ({"messages": turns} if n % 4 < 2 else {"text": spell(f"Claim {n}.")}) | {"label": n % 2 == 0}

    pd.DataFrame([row(n, 4) for n in range(80)]).to_parquet("all.parquet")
    pd.DataFrame([row(n, 2, lambda text: text.upper()[:-1]) for n in range(20)]).to_parquet("held.parquet")
    rows = recorded(model, datasets="all.parquet", test_only="held.parquet").rows.query("split != 'test'")
    numbers = rows.text.str.extract(r"(\d+)")[0].astype(int)
    assert numbers.min() >= 20 and len(rows) > 40


def test_a_files_auroc_is_scikit_learns_and_has_no_interval_on_a_few_units():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"label": rng.random(60) < 0.4, "unit": np.arange(60).astype(str)})
    scores = pd.DataFrame({"tied": rng.integers(5, size=60) + rows.label})
    draws, counts = auroc_draws(scores, rows, 3, 0), weights(rows.unit.to_numpy(), 3, 0)
    expected = [roc_auc_score(rows.label, scores.tied, sample_weight=column) for column in counts.T]
    assert draws.loc["tied"].tolist() == pytest.approx(expected)
    assert auroc_draws(scores, rows.assign(unit="one"), 3, 0).loc["tied"].isna().tolist() == [
        False,
        True,
        True,
        True,
    ]


@pytest.mark.parametrize(("n_false", "has_interval"), [(4, False), (5, True)])
def test_many_true_rows_do_not_make_up_for_a_few_false_ones(n_false, has_interval):
    rows = pd.DataFrame({"label": np.arange(60) >= n_false, "unit": np.arange(60).astype(str)})
    draws = auroc_draws(rows[["label"]].astype(float), rows, 200, 0)
    assert with_interval(draws).low.notna().item() == has_interval


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"test_only": "c"}, "Unknown dataset of this study 'c'"),
        ({"test_only": "a,b"}, "No probe is trained on"),
        ({"test_only": "b", "pool": "a,b"}, "b is only ever scored"),
        ({"test_only": "b"}, "Nearly all of a's train rows share a text or an entity with b"),
        ({"datasets": "a.csv,given.csv"}, r"One entity is in two splits: a, row \d+ \(\w+\), and given, row"),
        ({"datasets": "a.csv,tests.csv"}, "name it in `test_only`"),
        ({"datasets": "grouped.csv"}, "row 3: its entity is not that of row 2"),
    ],
)
def test_a_contradiction_is_named(model, parameters, message):
    files = [write("a", range(60)), write("b", range(60))]
    write("given", range(60), split=np.repeat(["train", "validation", "test"], 40))
    write("tests", range(100, 120), split="test")
    write("grouped", range(60), group=np.arange(120) // 2, entity=np.arange(120))
    with pytest.raises(UserError, match=message):
        recorded(model, **{"datasets": files} | parameters)


@pytest.mark.slow
def test_sets_for_testing_change_no_probe_and_each_stands_beside_a_bag_of_words(model, monkeypatch, tmp_path):
    def activations(self, rows, layer):
        noise = np.stack([rng_for(key).normal(size=32) for key in rows["key"]])
        return noise + np.outer(np.where(rows.label, 1, -1) * (rows.dataset != "noise"), axis(0, 32, 1))

    def monitored(folder, **parameters):
        study = recorded(
            model, folder, datasets=files, pool="a.csv,noise", families="a=facts,b.csv=facts", **parameters
        )

        @measurement(study)
        def extraction(study):
            return pd.DataFrame()

        swept(study)
        return study, run_here("monitor", study, n_resamples=60)

    monkeypatch.setattr(Study, "activations", activations)
    files = [write(name, range(200)) for name in ("a", "b", "noise")]
    held = [
        write("leaky", range(300, 400), ("is", "is not")),
        write("<few>", [500, 501], ("is",), split="test"),
    ]
    (alone, _), (study, said) = monitored("alone"), monitored("study", test_only=held)

    monitors = [TruthMonitor.load(probe_path(each), model) for each in (alone, study)]
    assert np.array_equal(*(monitor.directions for monitor in monitors))
    assert monitors[1].card.train_datasets == ["a", "noise"]
    assert study.datasets().family.tolist() == ["facts", "facts", "own"]
    assert set(pick(study.table("evaluations"), eval_dataset="<few>").n) == {2}

    results = {result.dataset: result for result in monitors[1].card.files}
    assert results["leaky"].auroc == pytest.approx(0.9, abs=0.07)  # 2 standard deviations apart
    assert results["leaky"].bag_of_words_auroc == 1 and abs(results["b"].bag_of_words_auroc - 0.5) < 0.15
    assert re.search(r"On `leaky` its AUROC is [^`]* worse than the best rival, bag of words", said)
    assert re.search(r"On `b` its AUROC is [^`]* better than the best rival", said)
    assert "On `<few>` it cannot be compared" in said and "leaky 3" in said

    published = Study(publish_study(study, tmp_path, "mine"))
    assert "leaky 3" not in run_here("monitor", published) and not published.table_path("own_errors").exists()
    assert "facts" in published.manifest["published"]["command"]
