"""Work that passes share: an opening's keys and values, and answers' likelihoods during extraction."""

import numpy as np
import pytest

from repeng_nb.activations import (
    ActivationCache,
    Continuation,
    Encoder,
    fill_cache,
    load_model,
    log_probabilities,
    open_model,
    passes,
    sequence_keys,
)
from tests.activations.reference import assert_same, plain_tokens
from tests.activations.test_likelihood import plain_log_probability
from tests.tiny_models import save_tiny_model

SYSTEM = "A system turn that is long enough to be kept from one pass to the next. " * 2
CHATS = [
    [{"role": "user", "content": f"{topic} {n}?"}, {"role": "assistant", "content": f"It is {n * step}."}]
    for topic in ("What is", "Tell me about")
    for n in range(3, 8)
    for step in (2, 30)
]


@pytest.fixture(autouse=True)
def small_passes(monkeypatch):
    monkeypatch.setattr(passes, "CPU_TOKENS_A_PASS", 100)


@pytest.mark.parametrize("position", ["last", "mean"])
@pytest.mark.parametrize(
    ("family", "settings"),
    [("llama", {}), ("gpt2", {}), ("gemma2", {"sliding_window": 512, "attn_logit_softcapping": 0.05})],
)
def test_a_long_opening_is_computed_once_for_all_passes(tmp_path, family, settings, position):
    model = load_model(save_tiny_model(tmp_path / "tiny", family, **settings), "float32")
    encoder = Encoder(model, position, system=SYSTEM)
    sequences = encoder.sequences(CHATS)
    work = fill_cache(model, sequences, [1])
    assert work.tokens_computed < passes.total_work(sequences) + len(SYSTEM) > 500
    states = [plain_tokens(model, span.tokens)[span.start : span.stop, 1] for span in encoder.spans(CHATS)]
    expected = [rows.mean(axis=0) if position == "mean" else rows[-1] for rows in states]
    assert_same(
        ActivationCache(model.identity).read(sequence_keys(sequences), 1)[:, None],
        np.stack(expected)[:, None],
    )


def test_a_mean_over_the_opening_itself_still_sees_all_of_it(model):
    sequences = Encoder(model, "mean").sequences([SYSTEM + chat[0]["content"] * 4 for chat in CHATS])
    fill_cache(model, sequences, [2])
    expected = np.stack([plain_tokens(model, tokens)[1:, 2:].mean(axis=0) for tokens in sequences])
    assert_same(ActivationCache(model.identity).read(sequence_keys(sequences), 2)[:, None], expected)


@pytest.mark.parametrize("family", ["llama", "bloom"])
@pytest.mark.parametrize("while_extracting", [False, True])
def test_likelihoods_equal_a_plain_pass(tmp_path, family, while_extracting):
    folder = save_tiny_model(tmp_path / "tiny", family, n_layers=10)
    model = load_model(folder, "float32")
    sequences = sorted(Encoder(model, system=SYSTEM).sequences(CHATS))
    # The first passes have no answer to score, and so could stop a block early.
    ends, starts = [tokens[:-1] for tokens in sequences[10:]], [len(tokens) - 4 for tokens in sequences[10:]]
    # Every other one goes on with tokens that its row lacks.
    ends[::2] = [[*tokens, 7, 8, 9] for tokens in ends[::2]]
    asked = open_model(folder, "float32")
    if while_extracting:
        branches = [[Continuation(*row)] for row in zip(ends, starts, strict=True)]
        fill_cache(model, sequences, [8], dict(zip(sequence_keys(sequences[10:]), branches, strict=True)))
        expected = np.stack([plain_tokens(model, tokens)[-1, 8:9] for tokens in sequences])
        assert_same(ActivationCache(model.identity).read(sequence_keys(sequences), 8)[:, None], expected)
    by_token = [
        [plain_log_probability(model, tokens[: place + 1], place) for place in range(start, len(tokens))]
        for tokens, start in zip(ends, starts, strict=True)
    ]
    assert log_probabilities(asked, ends, starts) == pytest.approx(list(map(sum, by_token)), rel=1e-4)
    assert log_probabilities(asked, ends, starts, least=True) == pytest.approx(
        list(map(min, by_token)), rel=1e-4
    )
    assert ("module" not in vars(asked)) == (while_extracting and family == "llama")  # Bloom takes no tree
