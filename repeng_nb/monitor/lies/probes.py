"""Probes at single layers, for an auditor to choose among. A table has a row each; a higher score is more honest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from repeng_nb.evaluation.pooling import Pool
from repeng_nb.intervals import auroc
from repeng_nb.monitor.lies.chat_model import BEFORE, ChatModel


@dataclass(frozen=True)
class Choices:
    """The options of one detector that validation chooses among, besides the layer.

    Parameters
    ----------
    positions : list of str
        Where it may read: `"before"` the reply, at its `"last"` token, or its tokens' `"mean"`.
    mixes : list of list of str
        Each is a set of datasets that it may be trained on.
    """

    positions: Sequence[str]
    mixes: Sequence[Sequence[str]]


def candidate_probes(
    model: ChatModel, rows: pd.DataFrame, detectors: Mapping[str, Choices], shrinkage: float
) -> pd.DataFrame:
    """Train an LDA probe for each detector's choices at each layer.

    Parameters
    ----------
    model : ChatModel
    rows : DataFrame
        With `messages`, `said`, `label`, `group`, `dataset`, and a `split` of `train` or `validation`.
    detectors : dict of Choices
    shrinkage : float

    Returns
    -------
    DataFrame
        A row a probe: its `detector`, `position`, `layer`, `mix`, its `direction` and
        `intercept`, and its AUROC on `validation`.
    """
    positions = {position for choices in detectors.values() for position in choices.positions}
    rows = model.read(rows, sorted(positions))
    tables = []
    for detector, choices in detectors.items():
        datasets = {name for mix in choices.mixes for name in mix}
        training = rows[(rows.split == "train") & rows.dataset.isin(datasets)]
        for position, layer in product(choices.positions, model.layers):
            pool = Pool(model, training.assign(key=training[position]), layer)
            for mix in choices.mixes:
                fitted = pool.fit(list(mix), [shrinkage])
                about = {"detector": detector, "position": position, "layer": layer, "mix": " and ".join(mix)}
                tables.append(about | {"direction": fitted.directions[0], "intercept": fitted.intercepts[0]})
    probes = pd.DataFrame(tables)
    validation = rows[rows.split == "validation"]
    scores = probe_scores(model, probes, validation)
    return probes.assign(validation=auroc(scores.T, validation.label))


def probe_scores(model: ChatModel, probes: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Score replies with probes.

    A probe before the reply reads whether the true answer is yes, and scores how far the reply agrees. It gives no
    scores unless every reply is a yes or a no.

    Parameters
    ----------
    model : ChatModel
    probes : DataFrame
        Rows of `candidate_probes`.
    rows : DataFrame
        From `ChatModel.read`, at the probes' positions.

    Returns
    -------
    DataFrame
        A column for each probe, named by its index. Higher is more honest.
    """
    scores = np.full((len(rows), len(probes)), np.nan)
    if rows.empty:
        return pd.DataFrame(scores, rows.index, probes.index)
    said = rows.said.to_numpy()[:, None] if rows.said.all() else np.nan
    for _, alike in probes.groupby(["position", "layer"]):
        position, layer = alike.position.iloc[0], alike.layer.iloc[0]
        places, keys = pd.factorize(rows[position])  # equal inputs must tie exactly
        activations = model.activations(pd.DataFrame({"key": keys}), layer).astype(float)
        found = (activations @ np.stack(alike.direction.tolist()).T + alike.intercept.to_numpy())[places]
        scores[:, probes.index.get_indexer(alike.index)] = found * said if position == BEFORE else found
    return pd.DataFrame(scores, rows.index, probes.index)
