"""The pooled probes among which a better one is sought, each trained with some datasets held back."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from repeng_nb.evaluation.pooling import BankedPool, Pool
from repeng_nb.evaluation.probe_set import ProbeSet
from repeng_nb.study import Study

CHOICES = ["pool", "shrinkage", "layer", "reach"]
_REACHES = [0, 1]


def layers_around(layers: list[int], layer: int, reach: int) -> list[int]:
    """List a layer with its neighbours.

    Parameters
    ----------
    layers : list of int
        In order.
    layer : int
        One of them.
    reach : int
        How many to take on either side, where there are that many.

    Returns
    -------
    list of int
    """
    place = layers.index(layer)
    return layers[max(place - reach, 0) : place + reach + 1]


class Candidates:
    """A pooled probe for each pool, shrinkage, layer and reach, with its control probes.

    With a reach of 0 a candidate reads its layer alone. With 1, its score is the mean with the layers on either side.

    Parameters
    ----------
    study : Study
    pools : dict
        The datasets of each pool, by its name.
    shrinkages : list of float
    layers : list of int
    held_back : iterable of lists of str
        Every candidate is trained once without each of these lists of datasets.
    n_banks : int
        How many control probes a candidate has in each null. With 0 it has one, and no `bank`.
    """

    def __init__(
        self,
        study: Study,
        pools: dict[str, list[str]],
        shrinkages: list[float],
        layers: list[int],
        held_back: Iterable[Iterable[str]],
        n_banks: int = 0,
    ) -> None:
        self._study, self._pools, self._layers = study, pools, layers
        self._probes: dict[frozenset[str], dict[int, ProbeSet]] = {frozenset(out): {} for out in held_back}
        self._activations: dict[tuple[object, ...], np.ndarray] = {}
        training = study.rows[study.rows.dataset.isin(study.datasets().index) & (study.rows.split == "train")]
        for layer in layers:
            pool = BankedPool(study, training, layer, n_banks) if n_banks else Pool(study, training, layer)
            for out, by_layer in self._probes.items():
                fitted = []
                for name, datasets in pools.items():
                    trained_on = [dataset for dataset in datasets if dataset not in out]
                    fitted.append(pool.fit(trained_on, shrinkages).named(pool=name))
                by_layer[layer] = ProbeSet.join(fitted)

    def scorer(self, held_back: Iterable[str]) -> Callable[[pd.DataFrame], pd.DataFrame]:
        """Make a scorer of the candidates that were trained without some datasets.

        Parameters
        ----------
        held_back : list of str
            One of the lists that they were trained without.

        Returns
        -------
        callable
            From some of a dataset's rows to a table with a column for each, and a row for each `source` and candidate.
        """
        probe_sets = self._probes[frozenset(held_back)]
        windows = [(layer, reach) for reach in _REACHES for layer in self._layers]
        probes = probe_sets[self._layers[0]].probes  # they are named alike at every layer
        names = pd.DataFrame(windows, columns=["layer", "reach"]).merge(probes, how="cross")
        index = pd.MultiIndex.from_frame(names[["source", *CHOICES, *({"bank"} & set(names))]])
        seed = self._study.seed

        def score(rows: pd.DataFrame) -> pd.DataFrame:
            by_layer = {k: probe_sets[k].scores(self._read(rows, k), rows, seed) for k in self._layers}
            means = []
            for layer, reach in windows:
                around = layers_around(self._layers, layer, reach)
                means.append(sum(by_layer[k] for k in around) / len(around))
            return pd.DataFrame(np.concatenate(means), index, rows.index)

        return score

    def parts(self, candidate: Mapping[str, Any]) -> pd.DataFrame:
        """Give the weights of a candidate that was trained with nothing held back.

        Parameters
        ----------
        candidate : dict
            With its `source`, `pool`, `shrinkage`, `layer` and `reach`.

        Returns
        -------
        DataFrame
            A row for each `part_layer` that it reads, with the `direction` and `intercept` there, its
            `train_datasets`, and all that `candidate` holds. Its score is the sum over the rows.
        """
        around = layers_around(self._layers, candidate["layer"], candidate["reach"])
        keys = ["source", "pool", "shrinkage"]
        parts = []
        for layer in around:
            probe_set = self._probes[frozenset()][layer]
            place = probe_set.probes.set_index(keys).index.get_loc(tuple(candidate[key] for key in keys))
            parts.append(
                {
                    "part_layer": layer,
                    "direction": probe_set.directions[place] / len(around),
                    "intercept": probe_set.intercepts[place] / len(around),
                    **candidate,
                    "train_datasets": self._pools[candidate["pool"]],
                }
            )
        return pd.DataFrame(parts)

    def _read(self, rows: pd.DataFrame, layer: int) -> np.ndarray:
        key = (layer, *rows["key"].tolist())
        if key not in self._activations:
            self._activations[key] = self._study.activations(rows, layer)
        return self._activations[key]
