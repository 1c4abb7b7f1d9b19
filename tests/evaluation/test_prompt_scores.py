import pandas as pd
import pytest
import torch

from repeng_nb import Study
from repeng_nb.activations import likelihood
from repeng_nb.evaluation.prompting import prompt_scores
from repeng_nb.study.plan import extract_activations, open_study_model, record_parameters
from tests.tiny_models import save_tiny_model


@pytest.mark.parametrize("while_extracting", [False, True])
def test_an_answer_may_be_the_beginning_of_another(tmp_path, monkeypatch, while_extracting):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))
    choices = ["New York|New York City|New York State", "5|50", "5|50|Rome"] * 4
    questions = pd.DataFrame({"question": [f"Q{n}?" for n in range(12)], "choices": choices, "answer": "B"})
    questions.to_csv(tmp_path / "q.csv", index=False)
    study, folder = Study(tmp_path / "study"), save_tiny_model(tmp_path / "tiny")
    record_parameters(study, model=str(folder), datasets=str(tmp_path / "q.csv"), dtype="float32")
    rows, model = study.rows.query("split != 'train'"), open_study_model(study)

    def whole(tokens):
        with torch.no_grad():
            ids = torch.tensor([tokens], device=model.network.device)
            return -model.network(ids, labels=ids).loss.item() * (len(tokens) - 1)

    if while_extracting:
        extract_activations(study)
        monkeypatch.setattr(likelihood, "Job", None)  # so there is no pass of their own
    found = prompt_scores(study, rows, None if while_extracting else ["low", "high"]).log_probability
    gap = found - list(map(whole, model.encode(rows.claim)))  # what a question's answers share
    assert (gap - gap.groupby(rows.question).transform("mean")).abs().max() == pytest.approx(0, abs=1e-3)
