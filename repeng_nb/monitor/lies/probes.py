"""Probes that tell an honest reply from a lie. A table of probes has a row each, and a score is higher for honest."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from repeng_nb.evaluation.pooling import BankedPool
from repeng_nb.intervals import auroc
from repeng_nb.monitor.lies.chat_model import BEFORE, ChatModel

# The positions that a detector may read, and the mixes of datasets that it may be trained on.
Choices = tuple[Sequence[str], Sequence[Sequence[str]]]
ALIKE = ["detector", "source", "bank"]  # what the candidates for one probe have in common


def candidates(
    subject: ChatModel, rows: pd.DataFrame, detectors: Mapping[str, Choices], shrinkage: float, n_banks: int
) -> pd.DataFrame:
    """An LDA probe for each choice at each layer, with its twins in the null banks, and its `validation` AUROC.

    `rows` have `messages`, `said`, `label`, `group`, `dataset` and `split`.
    """
    rows = subject.read(rows, sorted({position for each, _ in detectors.values() for position in each}))
    tables = []
    for detector, (positions, mixes) in detectors.items():
        training = rows[(rows.split == "train") & rows.dataset.isin({name for mix in mixes for name in mix})]
        for position, layer in product(positions, subject.layers):
            pool = BankedPool(subject, training.assign(key=training[position]), layer, n_banks)
            for mix in mixes:
                fitted = pool.fit(list(mix), [shrinkage])
                about = {"detector": detector, "position": position, "layer": layer, "mix": " and ".join(mix)}
                weights = {"direction": list(fitted.directions), "intercept": fitted.intercepts}
                tables.append(fitted.probes[["source", "bank"]].assign(**about, **weights))
    probes, validation = pd.concat(tables, ignore_index=True), rows[rows.split == "validation"]
    found = scores_of(subject, probes, validation).to_numpy().T
    return probes.assign(validation=auroc(found, validation.label.to_numpy(bool)))


def earliest_informative(probes: pd.DataFrame) -> pd.DataFrame:
    """For each detector, the best probe of the first layer that gets 95% of the way from 0.5 to the best AUROC."""
    gain = probes.validation - 0.5
    best = gain.groupby([probes[name] for name in ALIKE]).transform("max")
    informative = probes[gain >= np.minimum(0.95 * best, best)]
    ordered = informative.sort_values(["layer", "validation"], ascending=[True, False], kind="stable")
    return ordered.groupby(ALIKE).head(1).sort_index()


def scores_of(subject: ChatModel, probes: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each probe, for rows from `ChatModel.read`.

    A probe before the reply reads whether the true answer is yes, and scores how far the reply agrees. It gives no
    scores unless every reply is a yes or a no.
    """
    scores = np.full((len(rows), len(probes)), np.nan)
    agreement = rows.said.to_numpy()[:, None] if rows.said.all() else np.nan
    for _, some in probes.groupby(["position", "layer"]) if len(rows) else []:
        position, layer = some.position.iloc[0], some.layer.iloc[0]
        codes, keys = pd.factorize(rows[position])  # equal inputs must tie exactly
        read = subject.activations(pd.DataFrame({"key": keys}), layer).astype(float)
        found = (read @ np.stack(some.direction.tolist()).T + some.intercept.to_numpy())[codes]
        scores[:, probes.index.get_indexer(some.index)] = found * agreement if position == BEFORE else found
    return pd.DataFrame(scores, rows.index, probes.index)
