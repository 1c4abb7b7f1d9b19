import os

import numpy as np
import pytest
from click.testing import CliRunner

from repeng_nb.activations import ActivationCache, ModelIdentity, sequence_keys
from repeng_nb.activations.shards import Shards
from repeng_nb.cli import main
from repeng_nb.datasets import sources
from repeng_nb.generation.reply_cache import ReplyCache

KEYS = sequence_keys([[1], [2]])
FIRST, SECOND = ModelIdentity("some/model", "a" * 40, "float32"), ModelIdentity("my model", "b", "bfloat16")


def cache(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["cache", *arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def files(root):
    return {path for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Filled by the code that fills a real cache."""
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path))
    for identity in (FIRST, SECOND):
        activations = ActivationCache(identity)
        activations.write(KEYS, {0: np.ones((2, 250_000))})
        Shards(activations.folder / "log_probabilities").write(KEYS, {"sums": np.ones(2)})
        ReplyCache(identity).write({"prompt": "reply"})
    sources._locate("aps/super_glue/rte/train.parquet", None, lambda: b"rows")
    sources._locate(f"{sources.GOT_FOLDER}/cities.csv", None, lambda: b"rows")
    return tmp_path


def test_it_shows_what_is_stored_and_frees_one_model(root):
    shown = cache()
    assert "2.00MB  some/model  activations (float32, revision aaaaaaaa)" in shown
    assert (
        "1.00MB  my model  activations" in shown
        and "my model  replies" in shown
        and "8.00B  downloads" in shown
    )
    after = cache("--free", "my model")
    assert "Freed 1.01MB" in after and "my model" not in after and "downloads" in after
    assert ActivationCache(SECOND).missing(KEYS, [0]).all() and not ReplyCache(SECOND).read(["prompt"])
    assert not ActivationCache(FIRST).missing(KEYS, [0]).any() and ReplyCache(FIRST).read(["prompt"])
    assert "holds nothing" in cache("--free", "all") and not list(root.iterdir())


def test_a_killed_write_is_a_leftover_and_a_live_one_is_not(root):
    old, live = (ActivationCache(FIRST).folder / f".{digit * 32}.partial" for digit in "01")
    before = files(root)
    for path in (old, live):
        path.write_bytes(b"half")
    os.utime(old, (0, 0))
    assert "4.00B  leftovers" in cache()
    cache("--free", "leftovers")
    assert files(root) == before | {live}


def test_what_is_not_ours_is_never_deleted(root):
    folder = ActivationCache(FIRST).folder.relative_to(root)
    others = [
        "thesis.tex",
        ".draft.partial",
        "activations/run-1/model.json",
        "activations/run-1/1-abcdef12.safetensors",
        f"{folder}/notes.txt",
        f"{folder}/model.safetensors",
        "replies/letter.txt",
        "replies/mail/v1.sqlite",
        "rates/2024/euro.json",
        "datasets-v1/mine/first/default/train.parquet",
        f"datasets-v1/{sources.GOT_FOLDER}/mine.csv",
    ]
    for name in others:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text('{"name": "some/model", "dtype": "float32", "revision": "a"}')
        os.utime(root / name, (0, 0))
    assert "nothing of ours" in cache("--free", "all")
    assert files(root) == {root / name for name in others}


def test_a_wrong_name_frees_nothing(root):
    before = files(root)
    assert "Did you mean 'some/model'?" in cache("--free", "downloads", "--free", "some/modle", exit_code=1)
    assert files(root) == before
