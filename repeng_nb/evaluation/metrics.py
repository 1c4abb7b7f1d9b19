"""Thresholds and recovered accuracy, on labelled arrays whose dimensions are `draw`, `probe` and `eval_dataset`."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from repeng_nb.evaluation.transfer import is_own
from repeng_nb.intervals import Draws, divide

Over = Sequence[str]
DATASETS = ("eval_dataset",)


def threshold(validation: xr.DataArray, test: xr.DataArray) -> xr.DataArray:
    """Return each dataset's test accuracy with whichever of its own probes is best on validation data."""
    best = validation.where(is_own(validation), -1).argmax("probe")
    return test.isel(probe=best).reset_coords(drop=True)


def plain_recovered(
    accuracy: xr.DataArray, threshold: xr.DataArray, counted: xr.DataArray, over: Over = DATASETS
) -> xr.DataArray:
    """Compute the post's measure: accuracy over threshold, clipped at 1, averaged over the counted datasets."""
    ratio = (accuracy / threshold.clip(min=1e-9)).clip(max=1)
    return divide((ratio * counted).sum(over, skipna=False), counted.sum(over))


def corrected_recovered(
    accuracy: xr.DataArray,
    threshold: xr.DataArray,
    chance: xr.DataArray,
    counted: xr.DataArray,
    over: Over = DATASETS,
) -> xr.DataArray:
    """Compute accuracy above chance as a share of the threshold's: 0 is guessing, 1 is training on the dataset."""
    gained = ((accuracy - chance) * counted).sum(over, skipna=False)
    possible = ((threshold - chance) * counted).sum(over, skipna=False)
    return divide(gained, possible)


def share_above(draws: Draws, bar: float | pd.Series) -> pd.Series:
    """Return each draw's share of probes that are above the bar, among those whose value is defined."""
    # A tie is not above, though one side may be in float32 or rounded to six places.
    return (draws > bar + 1e-6).where(draws.notna()).astype(float).mean()
