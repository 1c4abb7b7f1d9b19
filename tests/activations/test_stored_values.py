"""The caches outlive the code that filled them, so that code must go on giving the same.

After an edit to `activations/` or `generation/`, the second test fails. If the first still passes, put the digests
that it prints into `package_code._KNOWN`. If the values have moved, also raise that cache's `FORMAT_VERSION`.
"""

import json
import shutil
import subprocess
import sys

import pytest

from repeng_nb import activations, package_code
from repeng_nb.generation.replies import generate
from repeng_nb.generation.settings import ReplySettings
from repeng_nb.paths import PACKAGE
from tests.support import ROOT

TINY = ROOT / "tests" / "released" / "2006f5f" / "tiny"
TEXTS = ["Paris is in France.", "Paris is in Spain."]
STORED = {
    "last": [1.0091, 2.3321, 1.1582, 1.9904],
    "mean": [0.4321, 0.433, 0.4604, 0.2415],
    "log-probabilities": [-49.4731, -42.0432],
    "greedy": ["\ufffd\ufffd\ufffd\ufffd:\x17\ufffd\x17 [\u2026]", "\ufffd\ufffd\ufffd::::\ufffd [\u2026]"],
    "sampled": ["R\ufffd\ufffd;1\ufffd)b [\u2026]", "\ufffd\ufffdb\ufffd\x12\ufffd9\r [\u2026]"],
}


def through_the_caches():
    model = activations.open_model(TINY, "float32", "cpu")
    found = {}
    for position in ("last", "mean"):
        sequences = activations.Encoder(model, position).sequences(TEXTS)
        keys = activations.cached_keys(model, {position: sequences}, [2])[position]
        found[position] = activations.ActivationCache(model.identity).read(keys, 2)[:, :2].ravel().tolist()
    found["log-probabilities"] = activations.log_probabilities(model, model.encode(TEXTS), [12, 12]).tolist()
    for name, temperature in {"greedy": 0, "sampled": 1}.items():
        settings = ReplySettings(name=name, temperature=temperature, max_tokens=8)
        found[name] = generate(model, TEXTS, [0, 1], settings)
    return found


def test_a_tiny_model_gives_the_stored_activations_likelihoods_and_replies(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path))
    assert through_the_caches() == {name: pytest.approx(values, abs=1e-3) for name, values in STORED.items()}


def test_the_code_is_the_known_one_so_that_users_keep_their_caches():
    assert package_code._MODEL_CODE == package_code._KNOWN


@pytest.mark.slow
def test_an_edit_gets_no_value_from_the_cache_and_leaves_none_in_it(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))
    before = through_the_caches()
    package = shutil.copytree(PACKAGE, tmp_path / "repeng_nb")
    for name in ("data", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    for file, old, new in [
        (
            "activations/jobs.py",
            "zip(spans, activations,",
            "zip(spans, 2 * activations,",
        ),
        ("generation/token_stream.py", "logits.argmax", "logits.argmin"),
    ]:
        (package / file).write_text((package / file).read_text().replace(old, new))
    program = (
        "import json, tests.activations.test_stored_values as t; print(json.dumps(t.through_the_caches()))"
    )
    edited = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    assert edited["last"] == pytest.approx([2 * value for value in before["last"]])
    assert edited["greedy"] != before["greedy"]
    assert through_the_caches() == before
