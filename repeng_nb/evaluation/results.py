"""A finished sweep's results, as accuracies on the data and on each resample of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from repeng_nb.errors import UserError
from repeng_nb.evaluation import metrics
from repeng_nb.evaluation.accuracy import accuracy_draws, with_controls_redrawn
from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.evaluation.probe_set import PROBES, SOURCES
from repeng_nb.evaluation.protocols import Rules
from repeng_nb.evaluation.scoring import chance, credit
from repeng_nb.intervals import OBSERVED, Draws, resampled, weights
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.study import checked
from repeng_nb.study.folder import StudyView

PROBE = ["algorithm", "train_dataset", "layer"]
Method = TypeVar("Method", bound=Callable[..., Any])


def _cached_per_sweep(method: Method) -> Method:
    """Cache a method's results under the key of the sweep that they came from, so that they cannot outlive it."""

    @wraps(method)
    def remembering(self: "SweepResults", *arguments: Any) -> Any:
        memory, call = _memory(self, self._version()), (method.__name__, *arguments)
        if call not in memory:
            memory[call] = method(self, *arguments)
        return memory[call]

    return remembering  # type: ignore[return-value]


@lru_cache(maxsize=1)
def _memory(_sweep: "SweepResults", _version: object) -> dict[tuple[Any, ...], Any]:
    return {}


@dataclass(frozen=True)
class SweepResults(StudyView):
    """The results of the `train` chapter's sweep, with their resamples.

    It reads nothing until asked, and always answers from the study as it is then.

    Parameters
    ----------
    study : Study
    n_resamples : int
        For the intervals.
    """

    n_resamples: int = 200

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_resamples", checked("n_resamples", self.n_resamples))

    @property
    def datasets(self) -> list[str]:
        """The datasets that probes were trained on."""
        return [name for name, about in self.study.manifest["datasets"].items() if about["role"] == "train"]

    @property
    def doable_datasets(self) -> list[str]:
        """The datasets that the model can do, by the `evaluate` chapter's test."""
        table = self.study.table("doable")
        return list(table.dataset[table.doable])

    def probes(self, source: str = PROBES) -> pd.DataFrame:
        """List the sweep's probes.

        Parameters
        ----------
        source : str
            `"probes"`, or `"random"` for their control probes.

        Returns
        -------
        DataFrame
            Each one's `algorithm`, `train_dataset` and `layer`.
        """
        return self._probes(source).copy()

    def rows(self, dataset: str, split: str) -> pd.DataFrame:
        """Select some of `Study.rows`.

        Parameters
        ----------
        dataset : str
        split : {"train", "validation", "test"}

        Returns
        -------
        DataFrame
        """
        return _splits(self.study, self.study.key("rows"))[dataset, split].copy(deep=False)

    def scores(self, rows: pd.DataFrame, layers: list[int]) -> pd.DataFrame:
        """Score rows with the post's probes and their control probes.

        Parameters
        ----------
        rows : DataFrame
            Of one dataset, with activations in the cache.
        layers : list of int

        Returns
        -------
        DataFrame
            A row a probe, and a column for each of `rows`.
        """
        study, files = self.study, self.files
        scores = pd.concat(
            [files[k].probe_set().score_table(study.activations(rows, k), rows) for k in layers]
        )
        return scores[scores.index.isin(POST_ALGORITHMS, "algorithm") & scores.index.isin(SOURCES, "source")]

    def accuracy_of(
        self,
        scorer: Callable[[pd.DataFrame], pd.DataFrame],
        split: str = "test",
        datasets: list[str] | None = None,
        own_cutoff: bool = False,
    ) -> Draws:
        """Put scorers from outside the sweep through both protocols.

        Parameters
        ----------
        scorer : callable
            From some of a dataset's rows to a table with a row a scorer, and a column for each of them.
        split : {"test", "validation", "train"}
        datasets : list of str, optional
            By default those that probes were trained on.
        own_cutoff : bool
            Whether `strict` calls an unpaired row true when its score is above 0, and fits no cut-off.

        Returns
        -------
        Draws
            A row for each `eval_dataset`, `protocol` and scorer.
        """
        draws = {}
        for dataset in self.datasets if datasets is None else datasets:
            rows = self.rows(dataset, split)
            if rows.group.isna().all() and split != "train" and dataset in self.datasets:
                rows = pd.concat([self.rows(dataset, "train"), rows])
            draws[dataset] = accuracy_draws(
                scorer(rows), rows, self.n_resamples, self.study.seed, split, own_cutoff
            )
        return pd.concat(draws, names=["eval_dataset"])

    @property
    @_cached_per_sweep
    def files(self) -> dict[int, LayerFile]:
        folder = self.study.files("evaluations")
        return {layer: LayerFile(folder, layer) for layer in self.study.layers}

    def accuracy(self, source: str, dataset: str, split: str, rules: Rules) -> np.ndarray:
        # Shaped (draws, probes). A probe's sign and cut-off stay as they were on the data.
        return self._accuracy(source, dataset, split, rules.sign, rules.cutoff)

    def labelled(
        self, source: str, split: str, rules: Rules, kept: np.ndarray, datasets: list[str] | None = None
    ) -> xr.DataArray:
        names = self.datasets if datasets is None else datasets
        values = np.stack([self.accuracy(source, name, split, rules)[:, kept] for name in names], axis=-1)
        trained_on = self.probes(source).train_dataset.to_numpy(str)[kept]
        labels = {"train_dataset": ("probe", trained_on), "eval_dataset": list(names)}
        return xr.DataArray(values, labels, ["draw", "probe", "eval_dataset"])

    def best_in_distribution(self, split: str, rules: Rules, source: str = PROBES) -> xr.DataArray:
        return self._best_in_distribution(split, rules, source)

    def chance(self, dataset: str, split: str) -> np.ndarray:
        return self._chance(dataset, split)

    def validation_auroc(self) -> np.ndarray:
        # Each real probe's, on the dataset that it was trained on.
        areas = {dataset: self._read(f"{dataset}/validation/auroc") for dataset in self.datasets}
        return np.array([areas[dataset][i] for i, dataset in enumerate(self.probes().train_dataset)])

    def validation_margins(self, dataset: str) -> np.ndarray:
        # The scores, less their cut-offs, of the post's probes that were trained on it.
        probes = self.probes()
        own = probes.algorithm[probes.train_dataset == dataset].isin(POST_ALGORITHMS).to_numpy()
        if not own.any():
            raise UserError(
                f"None of the post's algorithms was trained on {dataset}: add one to `algorithms`."
            )
        return self._read(f"{dataset}/validation/margins")[own]

    def _version(self) -> object:
        return self.study.key("evaluations")

    @_cached_per_sweep
    def _probes_and_controls(self) -> pd.DataFrame:
        return pd.concat([file.probes for file in self.files.values()], ignore_index=True)

    @_cached_per_sweep
    def _probes(self, source: str) -> pd.DataFrame:
        everything = self._probes_and_controls()
        return everything.loc[everything.source == source, PROBE].reset_index(drop=True)

    @_cached_per_sweep
    def _accuracy(self, source: str, dataset: str, split: str, sign: str, cutoff: str) -> np.ndarray:
        ties = np.concatenate([file.ties(dataset, split, sign, cutoff) for file in self.files.values()])
        wanted = (self._probes_and_controls().source == source).to_numpy()
        draws = self._resampled(credit(ties[wanted]), dataset, split)
        if source == PROBES:
            return draws
        twins = self.probes(source).assign(source=source)
        redrawn, of_the_post = (
            with_controls_redrawn(draws.T, twins, self.study.seed),
            twins.algorithm.isin(POST_ALGORITHMS),
        )
        if (
            not of_the_post.all() and of_the_post.any()
        ):  # an algorithm of one's own changes none of the post's figures
            redrawn[of_the_post] = with_controls_redrawn(
                draws.T[of_the_post], twins[of_the_post], self.study.seed
            )
        return redrawn.T

    @_cached_per_sweep
    def _best_in_distribution(self, split: str, rules: Rules, source: str) -> xr.DataArray:
        """Return the accuracy on `split` of each dataset's best probe, among the post's algorithms at any layer."""
        probes = self.probes(source)
        if source == PROBES:  # many tie on a small validation set: the one with the higher AUROC comes first
            probes = probes.iloc[np.argsort(-self.validation_auroc(), kind="stable")]
        kept = probes.index[probes.algorithm.isin(POST_ALGORITHMS)].to_numpy()
        return metrics.threshold(
            *(self.labelled(source, part, rules, kept) for part in ("validation", split))
        )

    @_cached_per_sweep
    def _chance(self, dataset: str, split: str) -> np.ndarray:
        """Return each draw's accuracy with whichever blind strategy is the better on the data, shaped (draws,)."""
        draws = self._resampled(
            chance(self.rows(dataset, split), self.rows(dataset, "train")), dataset, split
        )
        return draws[:, draws[OBSERVED].argmax()]

    def _read(self, name: str) -> np.ndarray:
        return np.concatenate([file.read(name) for file in self.files.values()])

    def _resampled(self, values: np.ndarray, dataset: str, split: str) -> np.ndarray:
        return resampled(values, self._weights(dataset, split)).T.astype(np.float32)

    @_cached_per_sweep
    def _weights(self, dataset: str, split: str) -> np.ndarray:
        units = self.rows(dataset, split)[["question", "unit"]].drop_duplicates("question").unit.to_numpy()
        return weights(units, self.n_resamples, self.study.seed)


@lru_cache(maxsize=1)
def _splits(study: Any, _key: str | None) -> dict[object, pd.DataFrame]:
    return dict(list(study.rows.groupby(["dataset", "split"])))
