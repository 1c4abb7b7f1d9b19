"""Where in the spectrum of a dataset's covariance a direction lies, and how other datasets vary there."""

import numpy as np
import pandas as pd

from repeng_nb.probes.training import TrainingSet, centred

BANDS = ["loudest fifth", "second fifth", "third fifth", "fourth fifth", "quietest fifth", "null space"]


def weight_and_variance_by_band(
    training: TrainingSet, directions: dict[str, np.ndarray], own: TrainingSet, others: list[TrainingSet]
) -> pd.Series:
    """Measure each direction's share of squared length, and the "log2 variance ratio", by `quantity` and `band`.

    The bands divide the axes of the `training` rows' within-class covariance, from loud to quiet.
    The ratio sets the `others`' within-class variance against that of `own`, unseen rows of the training dataset.
    The training rows themselves would not do: they make their own quiet axes look quieter than they are.
    """
    _, spreads, axes = np.linalg.svd(centred(training.rows, training.labels), full_matrices=False)
    axes = axes[spreads > 1e-6 * spreads[0]]
    band = np.arange(len(axes)) * (len(BANDS) - 1) // max(len(axes), 1)

    def squared_length(rows: np.ndarray) -> np.ndarray:
        inside = np.bincount(band, ((rows @ axes.T) ** 2).mean(axis=0), minlength=len(BANDS) - 1)
        total = (rows**2).sum(axis=1).mean()
        bands = np.r_[inside, total - inside.sum()]
        return np.where(bands > 1e-12 * total, bands, 0)

    def log2_variance(data: TrainingSet) -> np.ndarray:
        bands = squared_length(centred(data.rows, data.labels))
        return np.log2(np.where(bands > 0, bands, np.nan))

    quantities = {
        name: squared_length(vector[None]) / (vector @ vector or 1) for name, vector in directions.items()
    }
    elsewhere = np.mean([log2_variance(other) for other in others], axis=0) if others else np.nan
    quantities["log2 variance ratio"] = elsewhere - log2_variance(own)
    return pd.DataFrame(quantities, BANDS).T.stack().rename_axis(["quantity", "band"])
