"""The pooled probes among which a better one is sought, each trained with some datasets left out."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from repeng_nb.evaluation.pooling import BankedPool, Pool
from repeng_nb.evaluation.probe_set import ProbeSet
from repeng_nb.study import Study

CHOICES = ["pool", "shrinkage", "layer", "reach"]


class Candidates:
    """One for each pool of datasets, shrinkage, layer and reach, with its null twins.

    A candidate's score is the mean over its layer and up to `reach` of `layers` on either side. Each is
    trained once for each set of datasets in `left_out`. With `n_banks`, it has that many twins in each null.
    """

    def __init__(
        self,
        study: Study,
        pools: dict[str, list[str]],
        shrinkages: list[float],
        layers: list[int],
        reaches: list[int],
        left_out: Iterable[Iterable[str]],
        n_banks: int = 0,
    ) -> None:
        self.study, self.pools = study, pools
        self._windows = {
            (layer, reach): layers[max(place - reach, 0) : place + reach + 1]
            for reach in reaches
            for place, layer in enumerate(layers)
        }
        self._sets: dict[frozenset[str], dict[int, ProbeSet]] = {frozenset(out): {} for out in left_out}
        self._activations: dict[tuple[object, ...], np.ndarray] = {}
        training = study.rows[study.rows.dataset.isin(study.datasets().index) & (study.rows.split == "train")]
        for layer in layers:
            pool = BankedPool(study, training, layer, n_banks) if n_banks else Pool(study, training, layer)
            for out, sets in self._sets.items():
                sets[layer] = ProbeSet.join(
                    [pool.fit(self.trained_on(name, out), shrinkages).named(pool=name) for name in pools]
                )

    def trained_on(self, pool: str, left_out: Collection[str]) -> list[str]:
        return [dataset for dataset in self.pools[pool] if dataset not in left_out]

    def scores(self, left_out: Iterable[str], rows: pd.DataFrame) -> pd.DataFrame:
        """A row for each `source` and candidate, and a column for each of some of one dataset's rows."""
        by_layer = {
            layer: probe_set.score_table(self._read(rows, layer), rows, self.study.seed)
            for layer, probe_set in self._sets[frozenset(left_out)].items()
        }
        means = {
            name: sum(by_layer[k] for k in window) / len(window) for name, window in self._windows.items()
        }
        table = pd.concat(means, names=["layer", "reach"])
        return table.reorder_levels(["source", *CHOICES, *({"bank"} & set(table.index.names))])

    def parts(self, source: str, pool: str, shrinkage: float, layer: int, reach: int) -> pd.DataFrame:
        """A candidate trained with nothing left out: the `direction` and `intercept` at each `part_layer`."""
        window, parts = self._windows[layer, reach], []
        for k in window:
            probe_set = self._sets[frozenset()][k]
            place = probe_set.probes.set_index(["source", "pool", "shrinkage"]).index.get_loc(
                (source, pool, shrinkage)
            )
            parts.append(
                (k, probe_set.directions[place] / len(window), probe_set.intercepts[place] / len(window))
            )
        return pd.DataFrame(parts, columns=["part_layer", "direction", "intercept"])

    def _read(self, rows: pd.DataFrame, layer: int) -> np.ndarray:
        key = (layer, *rows["key"])
        if key not in self._activations:
            self._activations[key] = self.study.activations(rows, layer)
        return self._activations[key]
