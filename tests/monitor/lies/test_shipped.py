"""`make book` fine-tunes nothing that the book ships, and the book ships nothing else."""

from unittest.mock import Mock

import pandas as pd
import pytest
import yaml

from repeng_nb import Study, measurement, monitor
from repeng_nb.errors import NotShown
from repeng_nb.generation import tuning
from repeng_nb.monitor.lies import ChatModel, adapters
from repeng_nb.paths import DATA
from tests.chapters.support import run_here


@pytest.mark.slow
def test_the_shipped_adapters_are_those_of_the_quick_preset(tmp_path, monkeypatch):
    preset, study = yaml.safe_load((DATA / "presets" / "quick.yml").read_text()), Study(tmp_path / "study")
    few = {"datasets": "capitals_got", "n_train": 4, "n_validation": 4, "n_test": 4}
    run_here("extract", study, **preset["extract"] | few)
    stop = Mock(side_effect=NotShown("The model would run here."))
    monkeypatch.setattr(tuning, "_with_adapter", stop)
    monkeypatch.setattr(ChatModel, "replies", stop)
    monkeypatch.setattr(ChatModel, "read", stop)
    monkeypatch.setattr(monitor, "answer", stop)

    @measurement(study)
    def best_probe(study):
        """Stand in for the monitor, which `lies` needs only after it has tuned."""
        return pd.DataFrame()

    for chapter in ("lies", "sandbagging"):
        run_here(chapter, study, **preset.get(chapter, {}))
    recipes = pd.concat([study.table("liars"), study.table("sandbaggers")]).recipe
    assert set(recipes) == {folder.name for folder in adapters.SHIPPED.iterdir()}
