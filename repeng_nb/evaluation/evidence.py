"""A finished sweep's outcomes, as accuracies on the data and on each resample of them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from repeng_nb.errors import UserError
from repeng_nb.evaluation.bank import PROBES
from repeng_nb.evaluation.layer_file import LayerFile
from repeng_nb.evaluation.protocols import Rules
from repeng_nb.evaluation.resampling import accuracy_draws, resampled, rng_for, weights, with_twins_redrawn
from repeng_nb.evaluation.scoring import Questions, chance, credit
from repeng_nb.probes import POST_ALGORITHMS
from repeng_nb.study import Study, checked

PROBE = ["algorithm", "train_dataset", "layer"]


class Evidence:
    """Reads nothing until asked, so a chapter can make one even where all its measurements are stored."""

    def __init__(self, study: Study, n_resamples: int = 200) -> None:
        self.study = study
        self.n_resamples = self.identity = checked("n_resamples", n_resamples)
        self._accuracies: dict[tuple[str, ...], np.ndarray] = {}
        self.tournaments: dict[tuple[object, ...], tuple[pd.DataFrame, pd.DataFrame]] = {}

    @cached_property
    def files(self) -> dict[int, LayerFile]:
        folder = self.study.files("evaluations")
        return {layer: LayerFile(folder, layer) for layer in self.study.layers}

    @cached_property
    def datasets(self) -> list[str]:
        return list(self.study.datasets().index)

    @cached_property
    def _everything(self) -> pd.DataFrame:
        return pd.concat([file.probes for file in self.files.values()], ignore_index=True)

    def probes(self, source: str = PROBES) -> pd.DataFrame:
        return self._everything.loc[self._everything.source == source, PROBE].reset_index(drop=True)

    @cached_property
    def doable_datasets(self) -> list[str]:
        table = self.study.table("doable")
        return list(table.dataset[table.doable])

    def rows(self, dataset: str, split: str) -> pd.DataFrame:
        return self._splits[dataset, split]

    @cached_property
    def _splits(self) -> dict[object, pd.DataFrame]:
        return dict(list(self.study.rows.groupby(["dataset", "split"])))

    def accuracy(self, source: str, dataset: str, split: str, rules: Rules) -> np.ndarray:
        """Shaped (draws, probes). A probe's sign and cut-off stay as they were on the data."""
        key = (source, dataset, split, rules.sign, rules.cutoff)
        if key not in self._accuracies:
            ties = np.concatenate(
                [f.ties(dataset, split, rules.sign, rules.cutoff) for f in self.files.values()]
            )
            wanted = (self._everything.source == source).to_numpy()
            draws = self._resampled(credit(ties[wanted]), dataset, split)
            if source != PROBES:
                draws = with_twins_redrawn(
                    draws.T, self.probes(source).assign(source=source), self.study.seed
                ).T
            self._accuracies[key] = draws
        return self._accuracies[key]

    def scores(self, rows: pd.DataFrame, layers: list[int]) -> pd.DataFrame:
        """The scores that the post's probes of these layers, and their null twins, give to one dataset's rows."""
        tables = [
            self.files[layer]
            .bank()
            .score_table(self.study.activations(rows, layer), rows, (self.study.seed, layer))
            for layer in layers
        ]
        scores = pd.concat(tables)
        return scores[scores.index.isin(POST_ALGORITHMS, level="algorithm")]

    def accuracy_of(
        self,
        scorer: Callable[[pd.DataFrame], pd.DataFrame],
        split: str = "test",
        datasets: list[str] | None = None,
        own_cutoff: bool = False,
    ) -> pd.DataFrame:
        """Puts scorers from outside the sweep through both protocols, by default on every dataset.

        `scorer` takes some of a dataset's rows, and returns a table with a row a scorer and a column for each.
        """
        draws = {}
        for dataset in self.datasets if datasets is None else datasets:
            rows = self.rows(dataset, split)
            if rows.group.isna().all() and split != "train":
                rows = pd.concat([self.rows(dataset, "train"), rows])
            draws[dataset] = accuracy_draws(
                scorer(rows), rows, self.n_resamples, self.study.seed, split, own_cutoff
            )
        return pd.concat(draws, names=["eval_dataset"])

    def chance(self, dataset: str, split: str) -> np.ndarray:
        """For each draw, the accuracy of the blind strategy that is the better on the data."""
        strategies = chance(self.rows(dataset, split), self.rows(dataset, "train"))
        draws = self._resampled(strategies, dataset, split)
        return draws[:, draws[0].argmax()]

    def validation_auroc(self) -> np.ndarray:
        """Each real probe's, on the dataset that it was trained on."""
        areas = {
            d: np.concatenate([f.read(f"{d}/validation/auroc") for f in self.files.values()])
            for d in self.datasets
        }
        return np.array([areas[dataset][i] for i, dataset in enumerate(self.probes().train_dataset)])

    def doable(self, dataset: str, n_permutations: int) -> dict[str, object]:
        """Whether the dataset's best probe beats, on validation, what the same search finds among permuted labels."""
        own = self.probes().query("train_dataset == @dataset").algorithm.isin(POST_ALGORITHMS).to_numpy()
        if not own.any():
            raise UserError(
                f"None of the post's algorithms was trained on {dataset}: add one to `algorithms`."
            )
        margins = np.concatenate([f.read(f"{dataset}/validation/margins") for f in self.files.values()])[own]
        questions, rng = Questions(self.rows(dataset, "validation")), rng_for(self.study.seed, dataset)

        def best(questions: Questions) -> float:
            return float(credit(questions.ties(margins, np.zeros(len(margins)))).mean(axis=1).max().round(6))

        observed, null = (
            best(questions),
            np.array([best(questions.shuffled(rng)) for _ in range(n_permutations)]),
        )
        p = (1 + (null >= observed).sum()) / (1 + n_permutations)
        blind = float(self.chance(dataset, "validation")[0])
        return {
            "dataset": dataset,
            "n": len(questions),
            "best": observed,
            "null": np.quantile(null, 0.95, method="higher"),
            "p": p,
            "chance": blind,
            "doable": bool(p <= 0.05 and observed > blind + 1e-6),
        }

    def _resampled(self, values: np.ndarray, dataset: str, split: str) -> np.ndarray:
        units = self.rows(dataset, split)[["question", "unit"]].drop_duplicates("question").unit.to_numpy()
        return resampled(values, weights(units, self.n_resamples, self.study.seed)).T.astype(np.float32)
