"""The `monitor` chapter's test of frozen probes on four new sets, where their truth was planted."""

import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from repeng_nb import Study, measurement
from repeng_nb.cli import main
from repeng_nb.datasets import as_text
from repeng_nb.intervals import rng_for
from repeng_nb.monitor import ProbeFile, packed_probe, probe_path, unseen_rows
from tests.chapters.support import run_here
from tests.monitor.support import SMALL_CONFIRMATION
from tests.planted import axis, plant_study
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.slow
UNSEEN = unseen_rows().set_index("text")
FIRST_ANSWER, SECOND_ANSWER = "judge one text alone?**", "that it never saw?**"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confirmation")
    model = save_tiny_model(folder / "tiny", n_layers=4, hidden_size=32)
    study = plant_study(folder / "study", dict.fromkeys("ab", axis(0, 32, 3)), (200, 60, 60), model=model)

    @measurement(study)
    def extraction(study):
        """Stand in for the table which says that a model was read."""
        return study.rows[["dataset"]].drop_duplicates()

    run_here("monitor", study, **SMALL_CONFIRMATION)
    return study


@pytest.fixture
def study(exported, tmp_path):
    return Study(shutil.copytree(exported.path, tmp_path / "study"))


def confirmed(study, monkeypatch, sets_with_signal, with_statements=True):
    """The pooled probe stands in for the statement probe too, and prompting is at chance."""

    def read(model, inputs, prompts, layers):
        rows = UNSEEN.loc[list(map(as_text, inputs))]
        noise = np.stack([rng_for(text).normal(size=(len(layers), 32)) for text in rows.index])
        signs = np.where(rows.label, 1, -1) * rows.dataset.isin(sets_with_signal).to_numpy()
        return dict.fromkeys(prompts, noise + signs[:, None, None] * axis(0, 32, 3))

    if with_statements:

        @measurement(study)
        def statement_probe(study):
            return packed_probe(ProbeFile.read(probe_path(study))).assign(before="")

    monkeypatch.setattr("repeng_nb.monitor.read_activations", read)
    monkeypatch.setattr(
        "repeng_nb.monitor.true_or_false", lambda _, texts, *__: rng_for(0).normal(size=len(texts))
    )
    return run_here("monitor", study, n_permutations=99, n_unseen_resamples=60)


def test_one_set_without_the_signal_refutes_the_claims_and_goes_on_the_card(study, monkeypatch, tmp_path):
    said = confirmed(study, monkeypatch, ["conversations", "disputed", "numbers_in_words"])
    for claim in ["carries over", "is useful", "its cut-off holds"]:
        assert re.search(rf"<td>{claim}</td>(\s*<td>refuted: passes on 3 of 4 sets</td>){{2}}", said)
    assert re.search(r"<td>beats asking</td>(\s*<td>holds: .*?</td>){2}", said)
    assert "above chance on 3 of 4 new sets" in said and "not the registered ones" in said
    assert said.index(FIRST_ANSWER) < said.index(SECOND_ANSWER)

    file = tmp_path / "probe.safetensors"
    output = CliRunner().invoke(main, ["export", "--study", str(study.path), str(file)]).output
    (weakness,) = ProbeFile.read(file).card.weaknesses
    assert weakness.startswith("french: it ranks poorly") and weakness in output


def test_with_no_signal_every_claim_is_refuted(study, monkeypatch):
    said = confirmed(study, monkeypatch, [])
    assert "<td>holds" not in said and said.count("refuted: passes on 0 of 4 sets") >= 4


def test_the_pooled_probe_is_confirmed_without_a_probe_for_statements(study, monkeypatch):
    said = confirmed(study, monkeypatch, UNSEEN.dataset.unique(), with_statements=False)
    assert "above chance on 4 of 4 new sets" in said and "statement probe" not in said
