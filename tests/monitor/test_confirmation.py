"""The `monitor` chapter's test of frozen probes on four new sets, where their truth was planted."""

import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from repeng_nb import NotShown, Study, measurement
from repeng_nb.cli import main
from repeng_nb.datasets import as_text
from repeng_nb.intervals import rng_for
from repeng_nb.monitor import ProbeFile, packed_probe, probe_path, unseen_rows
from repeng_nb.pages import pick
from tests.chapters.support import run_here
from tests.monitor.support import monitored
from tests.planted import axis, plant_study
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow
UNSEEN = unseen_rows().set_index("text")
FIRST_ANSWER, SECOND_ANSWER = "judge one text alone?**", "that it never saw?**"


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confirmation")
    model = save_tiny_model(folder / "tiny", n_layers=4, hidden_size=32)
    study = plant_study(folder / "study", dict.fromkeys("ab", axis(0, 32, 3)), (200, 60, 60), model=model)
    monitored(study)
    return study


@pytest.fixture
def study(searched, tmp_path):
    return Study(shutil.copytree(searched.path, tmp_path / "study"))


def confirmed(study, monkeypatch, sets_with_signal, n_banks=99):
    """The pooled probe stands in for the statement probe too, and prompting is at chance."""

    def read(model, inputs, prompts, layers):
        rows = UNSEEN.loc[list(map(as_text, inputs))]
        noise = np.stack([rng_for(text).normal(size=(len(layers), 32)) for text in rows.index])
        signs = np.where(rows.label, 1, -1) * rows.dataset.isin(sets_with_signal).to_numpy()
        return dict.fromkeys(prompts, noise + signs[:, None, None] * axis(0, 32, 3))

    @measurement(study)
    def statement_probe(study):
        return packed_probe(ProbeFile.read(probe_path(study))).assign(before="", question=" True or false?")

    monkeypatch.setattr("repeng_nb.monitor.read_activations", read)
    monkeypatch.setattr(
        "repeng_nb.monitor.true_or_false", lambda _, texts, *__: rng_for(0).normal(size=len(texts))
    )
    return run_here("monitor", study, n_banks=n_banks, n_unseen_resamples=60)


def test_one_set_without_the_signal_refutes_the_claims_and_goes_on_the_card(study, monkeypatch, tmp_path):
    said = confirmed(study, monkeypatch, ["conversations", "disputed", "numbers_in_words"])
    for claim in ["carries over", "is useful", "its cut-off holds"]:
        assert re.search(rf"<td>{claim}</td>(\s*<td>refuted: 3 of 4 sets</td>){{2}}", said)
    assert re.search(r"<td>beats asking</td>(\s*<td>holds: .*?</td>){2}", said)
    assert f"{SECOND_ANSWER} Not on every kind. " in said and "not the registered ones" in said
    assert said.index(FIRST_ANSWER) < said.index(SECOND_ANSWER)

    file = tmp_path / "probe.safetensors"
    output = CliRunner().invoke(main, ["export", "--study", str(study.path), str(file)]).output
    (weakness,) = ProbeFile.read(file).card.weaknesses
    assert weakness.startswith("french: it ranks poorly") and weakness in output


def test_with_no_signal_every_claim_is_refuted(study, monkeypatch):
    said = confirmed(study, monkeypatch, [])
    assert said.count("refuted: 0 of 4 sets") == 8 and f"{SECOND_ANSWER} No. " in said
    assert pick(study.table("unseen_banks"), source="permuted").p.min() > 0.05


def test_with_no_control_runs_no_claim_is_judged(study, monkeypatch):
    said = confirmed(study, monkeypatch, UNSEEN.dataset.unique(), n_banks=0)
    assert "Not shown: `n_banks` is 0" in said and "refuted: " not in said
    assert FIRST_ANSWER in said and SECOND_ANSWER not in said


def test_the_first_answer_stands_without_a_probe_for_statements(study):
    with pytest.raises(NotShown):

        @measurement(study)
        def statement_probe(study):
            raise NotShown("this study cannot have one.")

    said = run_here("monitor", study)
    assert "made no probe for statements" in said and FIRST_ANSWER in said and SECOND_ANSWER not in said
