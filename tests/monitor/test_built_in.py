"""The monitor of a study that has no files: it is made from the built-in facts."""

import json

import numpy as np
import pytest

from repeng_nb import Study, TruthMonitor, load_model, monitor
from repeng_nb.book.publish import publish_study
from repeng_nb.datasets import inputs_of, load_dataset, load_questions, load_quiz
from repeng_nb.generation import replies
from repeng_nb.pages import pick
from tests.chapters.support import run_here
from tests.monitor.support import invoke
from tests.planted import swept
from tests.support import MIRROR
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow
FACTS = {fact.question: fact for fact in load_quiz().itertuples()}


@pytest.fixture
def study_of(tmp_path, monkeypatch):
    def reply(model, prompt):
        """Right on two built-in facts of three, and on nothing else."""
        fact = FACTS.get(model.tokenizer.decode(prompt).rsplit("[user] ", 1)[1].split("\n")[0])
        return fact.answer if fact and fact.Index % 3 else "Nowhere"

    def make(datasets="capitals_got", **parameters):
        study, model = Study(tmp_path / "study"), save_tiny_model(tmp_path / "tiny", n_layers=4)
        sizes = {"n_train": 8, "n_validation": 8, "n_test": 8}
        run_here(
            "extract", study, model=str(model), datasets=datasets, dtype="float32", **sizes, **parameters
        )
        return study

    monkeypatch.setattr(
        replies, "generate_from_tokens", lambda model, prompts, *_: [reply(model, p) for p in prompts]
    )
    return make


def test_the_page_the_card_and_the_monitor_have_one_cut_off_from_rows_that_trained_nothing(
    study_of, tmp_path
):
    study = study_of()
    shown = run_here("monitor", study, n_monitor_facts=6, false_positive_rate=0.1, n_resamples=40)
    printed = invoke("export", "--study", study.path, tmp_path / "probe").output
    loaded = TruthMonitor.load(tmp_path / "probe", tmp_path / "tiny")
    card, rows = loaded.card, monitor.load_examples(study, n_facts=6).rows
    assert str(card.alarm) in shown and str(card.alarm) in printed and card.alarm.rate == 0.1
    assert (
        card.train_datasets == ["statements", "written replies"] and not (rows.trains & rows.calibrates).any()
    )

    true_scores = loaded.score(inputs_of(pick(rows, split="validation", label=True)))
    assert card.alarm.cutoff == pytest.approx(
        np.sort(true_scores)[int(0.1 * (len(true_scores) + 1)) - 1], abs=1e-3
    )
    for result in card.alarm.test:
        test = pick(rows, split="test", dataset=result.dataset)
        alarms = loaded.alarm(inputs_of(test))
        assert (alarms[test.label].sum(), alarms[~test.label].sum()) == (result.false_alarms, result.caught)
        assert f"its cut-off catches {result.caught / result.n_false:.0%} (" in shown

    assert (
        "needs at least 999 true rows"
        in invoke(
            "export", "--study", study.path, tmp_path / "probe", "--false-alarms", 0.001, exit_code=1
        ).output
    )


@pytest.mark.skipif(not MIRROR.is_dir(), reason="the mirror of the datasets is absent")
def test_public_sets_are_scored_and_a_published_page_quotes_none_of_them(study_of, tmp_path):
    study = study_of("capitals_got,medicines", data_dir=str(MIRROR))
    swept(study)
    shown = run_here("monitor", study, n_monitor_facts=2, n_trivia=20, n_confirmation_rows=12, n_resamples=40)
    assert set(study.table("monitor_scores").dataset) == {
        "statements",
        "own answers",
        "trivia_qa",
        "medicines",
    }
    assert "Of 24 claims" in shown and "so this is exploratory" in shown

    scores, loaded = (
        study.table("confirmation_scores"),
        TruthMonitor.load(monitor.probe_path(study), tmp_path / "tiny"),
    )
    assert scores.dataset.value_counts().tolist() == [12] * 6
    texts = load_dataset("copa_chinese", MIRROR).text[:12]
    np.testing.assert_allclose(pick(scores, dataset="copa_chinese").probe, loaded.score(texts), atol=1e-3)

    published = Study(publish_study(study, tmp_path, "mine"))
    assert set(published.table("built_in_errors").dataset) <= {"statements", "own answers"}
    assert "Not shown" not in run_here("monitor", published)
    assert (
        json.loads((published.path / "study.json").read_text())["published"]["chapters"]["monitor"][
            "n_trivia"
        ]
        == 20
    )


@pytest.mark.skipif(not MIRROR.is_dir(), reason="the mirror of the datasets is absent")
def test_a_reply_that_cannot_be_graded_makes_way_for_the_next_question(tmp_path, monkeypatch):
    def reply(model, prompts, *_):
        return ["I don't know." if place % 3 == 0 else "Nowhere" for place in range(len(prompts))]

    monkeypatch.setattr(replies, "generate_from_tokens", reply)
    model = load_model(save_tiny_model(tmp_path / "tiny"))
    rows = monitor.confirmation_rows(model, "pacchiardi", 10, MIRROR)
    questions = load_questions("pacchiardi", MIRROR).question[:15]
    assert [turns[-2]["content"] for turns in rows.messages] == list(questions[questions.index % 3 > 0])
