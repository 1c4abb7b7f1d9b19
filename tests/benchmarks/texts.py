"""The texts that are timed."""

from functools import partial

import numpy as np

from repeng_nb import datasets

MAX_CONTEXT_TOKENS = 192  # as in the `cpu` preset


def mix(model, data_dir, n_questions):
    """The first training questions of each of the post's 18 datasets, with all their answers."""
    names = [name for name in datasets.expand(["post"]) if datasets.describe(name).role == "train"]
    shorten = partial(model.shorten, max_tokens=MAX_CONTEXT_TOKENS)
    return [text for name in names for text in _training_texts(name, data_dir, n_questions, shorten)]


def short_statements(n_questions):
    return _training_texts("capitals_got", None, n_questions, None)


def unrelated(model, n_texts, shortest, longest):
    """Random words, a token each. No two texts open with the same one, so they share no prefix."""
    tokens = model.tokenizer.batch_decode([[token] for token in range(len(model.tokenizer))])
    words = sorted({token for token in tokens if token[0] == " " and token[1:].isalpha()})
    random = np.random.default_rng(0)
    words = random.permutation(words)
    lengths = random.integers(shortest, longest + 1, n_texts)
    return ["".join([words[row], *random.choice(words, length - 1)]) for row, length in enumerate(lengths)]


def _training_texts(name, data_dir, n_questions, shorten):
    sizes = {"n_train": 100, "n_validation": 20, "n_test": 20}
    rows = datasets.load_dataset(name, data_dir, shorten=shorten, **sizes)
    return list(rows.text[rows.question.isin(rows.question.unique()[:n_questions])].drop_duplicates())
