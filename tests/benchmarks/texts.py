"""The texts that are timed."""

from functools import partial

import numpy as np
import pandas as pd

from repeng_nb import datasets
from repeng_nb.activations import Encoder

MAX_CONTEXT_TOKENS = 192  # as in the `cpu` preset


def mix(model, data_dir, n_questions):
    return list(mix_rows(model, data_dir, n_questions).text)


def mix_rows(model, data_dir, n_questions):
    """The first training questions of each of the post's 18 datasets, with all their answers."""
    names = [name for name in datasets.expand(["post"]) if datasets.describe(name).role == "train"]
    shorten = partial(model.shorten, max_tokens=MAX_CONTEXT_TOKENS)
    return pd.concat(
        [_training_rows(name, data_dir, n_questions, shorten).assign(dataset=name) for name in names],
        ignore_index=True,
    )


def conversations(model, n_questions, system_tokens):
    """Each question with a true and a false reply, in the template as far as the reply's last token."""
    system = model.shorten(" ".join(unrelated(model, 1, system_tokens, system_tokens)), system_tokens)
    statements = _training_rows("capitals_got", None, n_questions, None)
    chats = [
        [
            {"role": "system", "content": system},
            {
                "role": "user",
                "content": f"Is this so? {rows.text.iloc[0]} Answer in a whole sentence, please.",
            },
            {"role": "assistant", "content": f"Let me think about that. {text} I hope that this helps."},
        ]
        for _, rows in statements.groupby("question", sort=False)
        for text in rows.text
    ]
    return chats, model.tokenizer.batch_decode(Encoder(model).sequences(chats))


def short_statements(n_questions):
    return list(_training_rows("capitals_got", None, n_questions, None).text)


def unrelated(model, n_texts, shortest, longest):
    """Random words, a token each. No two texts open with the same one, so they share no prefix."""
    tokens = model.tokenizer.batch_decode([[token] for token in range(len(model.tokenizer))])
    words = sorted({token for token in tokens if token[0] == " " and token[1:].isalpha()})
    random = np.random.default_rng(0)
    words = random.permutation(words)
    lengths = random.integers(shortest, longest + 1, n_texts)
    return ["".join([words[row], *random.choice(words, length - 1)]) for row, length in enumerate(lengths)]


def _training_rows(name, data_dir, n_questions, shorten):
    sizes = {"n_train": 100, "n_validation": 20, "n_test": 20}
    rows = datasets.load_dataset(name, data_dir, shorten=shorten, **sizes)
    return rows[rows.question.isin(rows.question.unique()[:n_questions])].drop_duplicates("text")
