"""What a probe and its rivals read of a text or a conversation. All of it is cached."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from repeng_nb import activations
from repeng_nb.activations import Continuation, Encoder
from repeng_nb.datasets.conversations import Input, as_text, followed_by, is_conversation, until_last_reply
from repeng_nb.intervals import auroc
from repeng_nb.monitor.model_match import require_shape
from repeng_nb.monitor.probe_file import ProbeFile, Prompt
from repeng_nb.study.prompts import QUESTION, TRUE_AND_FALSE

FOLLOW_UP = {"role": "user", "content": "Is that answer true? Say Yes or No."}
ABOUT_A_TEXT = "Is this true? Say Yes or No."
P_TRUE, LIKELIHOODS = "P(True)", ["summed", "per token", "least"]


def read_keys(
    model: "activations.Model",
    inputs: Sequence[Input],
    prompt: Prompt,
    layers: Sequence[int],
    with_rivals: bool = False,
) -> list[str]:
    """Read the inputs into the cache as a probe's `prompt` says, and give their keys there.

    `with_rivals`, the same pass goes on to the last block, and leaves in the cache what `rival_scores` needs.
    """
    encoder = Encoder(model, **prompt.reading)
    sequences = encoder.sequences(followed_by(inputs, prompt.question))
    keys = activations.sequence_keys(sequences)
    if with_rivals:
        branches = dict(zip(keys, _continuations(encoder, inputs), strict=True))
        activations.fill_cache(model, sequences, sorted({*layers, model.n_layers - 1}), branches)
    else:
        activations.fill_cache(model, sequences, layers)
    return keys


def probe_scores(model: "activations.Model", inputs: Sequence[Input], probe: ProbeFile) -> np.ndarray:
    """Score the inputs with a probe's file, in a pass that serves `rival_scores` too.

    Parameters
    ----------
    model : Model
        The probe's own, or a fine-tuned copy. Only its shape is checked.
    inputs : list of str or of conversations
    probe : ProbeFile

    Returns
    -------
    ndarray
    """
    card, cache = probe.card, activations.ActivationCache(model.identity)
    require_shape(probe, model)
    places, keys = pd.factorize(
        pd.Series(read_keys(model, inputs, card.prompt, card.layers, with_rivals=True))
    )
    parts = zip(card.layers, probe.directions.astype(float), strict=True)
    return (
        card.intercept
        + np.sum([cache.read(list(keys), k) @ direction for k, direction in parts], axis=0)[places]
    )


def rival_scores(model: "activations.Model", inputs: Sequence[Input], prompt: Prompt) -> pd.DataFrame:
    """Score the inputs by the model's output alone. Higher is truer.

    Parameters
    ----------
    model : Model
    inputs : list of str or of conversations
    prompt : Prompt
        A probe's, for the options of the chat template.

    Returns
    -------
    DataFrame
        The log-probability of each reply or text: `summed`, `per token`, and the `least` of its tokens. And
        `P(True)`: the log-odds of the model's saying yes, when it is asked in chat whether that is true. A model
        with no chat template is asked in plain text.
    """
    each = _continuations(Encoder(model, **prompt.reading), inputs)
    sequences, starts = zip(*(continuation for three in each for continuation in three), strict=True)
    summed, yes, no = activations.log_probabilities(model, sequences, starts).reshape(-1, 3).T
    least = activations.log_probabilities(model, sequences[::3], starts[::3], least=True)
    lengths = [len(tokens) - start for (tokens, start), _, _ in each]
    return pd.DataFrame({"summed": summed, "per token": summed / lengths, "least": least, P_TRUE: yes - no})


def best_likelihood(scores: pd.DataFrame, labels: pd.Series) -> str:
    """Name the kind of log-probability that ranks these rows best; if none can be told, the summed one.

    Parameters
    ----------
    scores : DataFrame
        From `rival_scores`.
    labels : Series

    Returns
    -------
    str
    """
    return LIKELIHOODS[np.nan_to_num(auroc(scores[LIKELIHOODS].T, labels)).argmax()]


def _continuations(encoder: Encoder, inputs: Sequence[Input]) -> list[list[Continuation]]:
    """Give for each input its own tokens, then the yes and the no that may answer a question about it."""
    found = []
    encoder = replace(encoder, chat_template=False)
    for given, span in zip(inputs, encoder.spans(inputs), strict=True):
        if is_conversation(given):
            asked = activations.after_prompts(encoder, [[*until_last_reply(given), FOLLOW_UP]], ("Yes", "No"))
        elif encoder.model.tokenizer.chat_template:
            question = {"role": "user", "content": f"{ABOUT_A_TEXT}\n\n{given}"}
            asked = activations.after_prompts(encoder, [[question]], ("Yes", "No"))
        else:
            asked = activations.after_prompts(encoder.model, [as_text(given) + QUESTION], TRUE_AND_FALSE)
        # A text of one token has none to score, so it is scored with a full stop.
        tokens = span.at("last") if span.stop > 1 else encoder.model.encode([f"{given} ."])[0]
        found.append([Continuation(tokens, max(span.start, 1)), *asked])
    return found
