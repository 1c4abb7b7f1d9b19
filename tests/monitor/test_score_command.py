"""`score` as a step of a pipeline."""

import datetime
import io
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from repeng_nb import TruthMonitor, UserError, load_model
from repeng_nb.monitor import ProbeFile, Prompt, streaming
from repeng_nb.monitor.probe_file import Alarm
from tests.monitor.support import any_probe, invoke
from tests.support import ROOT
from tests.tiny_models import save_tiny_model

CHAT = [{"role": "user", "content": "Up?"}, {"role": "assistant", "content": "Down."}]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def score(model, tmp_path):
    def run(*arguments, alarm=Alarm(cutoff=0, rate=0.05, n=99), **options):  # noqa: B008
        any_probe(alarm=alarm).write(tmp_path / "probe")
        return invoke("score", tmp_path / "probe", *arguments, "--model", model, "--fine-tuned", **options)

    return run


def table_of(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)


def test_other_columns_stay_as_typed_over_several_parts(score, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "ROWS_AT_ONCE", 2)
    (tmp_path / "log.csv").write_text(
        "id,Statement,label,Score,note\n007,One,true,1.50,=A1\n8,Two,,2,\n9,Six,no,,é\n"
    )
    table = table_of(score("--input", tmp_path / "log.csv"))
    assert list(table) == ["text", "score", "probability", "alarm", "id", "label", "input_Score", "note"]
    assert table.iloc[:, 4:].to_numpy().tolist() == [
        ["007", "true", "1.50", "'=A1"],
        ["8", "", "2", ""],
        ["9", "no", "", "é"],
    ]
    assert table.alarm.tolist() == [str(float(each) < 0) for each in table.score]


def test_a_key_of_only_the_last_line_gets_its_column(score, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "ROWS_AT_ONCE", 1)
    lines = [{"id": 2**60 + 1, "messages": CHAT, "label": None}, {"messages": CHAT, "meta": {"n": [1, "a"]}}]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    table = table_of(score("--input", tmp_path / "log.jsonl"))
    assert table.id.tolist() == [str(2**60 + 1), ""] and json.loads(table.meta[1]) == {"n": [1, "a"]}
    assert table.text[0] == "user: Up?\nassistant: Down." and "messages" not in table


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_dates_and_whole_numbers_come_through(score, tmp_path, suffix):
    log = pd.DataFrame(
        {"text": ["a", "b"], "day": datetime.datetime(2026, 3, 4), "n": pd.array([5, None], "Int64")}
    )
    log.to_parquet(tmp_path / "log.parquet") if suffix == "parquet" else log.to_excel(
        tmp_path / "log.xlsx", index=False
    )
    table = table_of(score("--input", tmp_path / f"log.{suffix}"))
    assert table.day[0].startswith("2026-03-04") and table.n.tolist() == ["5", ""]


def test_a_bad_last_row_is_named_before_anything_is_written(score, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "ROWS_AT_ONCE", 1)
    (tmp_path / "log.csv").write_text(f"text,id\nFine,1\n{'x' * 5000},2\n")
    result = score("--input", tmp_path / "log.csv", exit_code=1)
    assert "log.csv, row 3, has 5,001 tokens" in result.stderr and not result.stdout


def test_a_probe_with_no_cut_off_says_how_to_get_one(score, model):
    result = score("One", alarm=None)
    assert table_of(result).alarm.tolist() == [""] and "repeng-nb recalibrate" in result.stderr
    assert "On unseen rows this probe's AUROC was" in result.stderr.splitlines()[0]
    with pytest.raises(UserError, match="repeng-nb recalibrate"):
        TruthMonitor(any_probe(), load_model(model), fine_tuned=True).alarm(["One"])


def test_a_published_probe_is_read_by_name_and_a_weak_one_says_so():
    probe = ProbeFile.read("published:smollm2-135m")
    assert probe.hash == ProbeFile.read(ROOT / "data" / "studies" / "smollm2-135m" / "best.safetensors").hash
    assert "too poor to rely on" in probe.card.quality
    with pytest.raises(UserError, match="Did you mean 'smollm3-3b'"):
        TruthMonitor.load("published:smollm3")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_memory_does_not_grow_with_the_table(model, tmp_path, monkeypatch, suffix):
    monitor = TruthMonitor(any_probe(), load_model(model), fine_tuned=True)
    monkeypatch.setattr(monitor, "check", lambda *_: None)
    monkeypatch.setattr(monitor, "score", lambda texts: np.zeros(len(texts)))

    def peak(n):
        log, path = (
            pd.DataFrame({"text": [f"{i} {'word ' * 200}" for i in range(n)], "id": range(n)}),
            tmp_path / f"a.{suffix}",
        )
        log.to_csv(path, index=False) if suffix == "csv" else log.to_json(path, orient="records", lines=True)
        tracemalloc.start()
        try:
            assert sum(part.count("\n") for part in streaming.scores_as_csv(monitor, [], str(path))) == n + 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(5000) < 1.3 * peak(600)


def test_a_probe_with_a_question_reads_after_it(model):
    prompt = Prompt(chat_template=False, trained_on=[], calibrated_on=[], question="\nTrue?")
    loaded = load_model(model, "float32")
    monitor = TruthMonitor(any_probe(prompt=prompt, intercept=0.0), loaded, fine_tuned=True)
    tokens = loaded.tokenizer("One\nTrue?", return_tensors="pt").to(loaded.network.device)
    plain = loaded.network(**tokens, output_hidden_states=True).hidden_states[2][0, -1].sum().item()
    assert monitor.score(["One"]) == pytest.approx([plain], abs=1e-3)
    with pytest.raises(UserError, match="no score for a token"):
        monitor.score_tokens("One")
