"""The book's statistics: one bootstrap, one permutation test, and the AUROC. All intervals are 95%."""

from repeng_nb.intervals.bootstrap import across, mean_draws, resampled, rng_for, seed_for, weights
from repeng_nb.intervals.draws import (
    OBSERVED,
    Z_95,
    Draws,
    divide,
    observed,
    packed,
    unpacked,
    wilson,
    with_interval,
    with_nulls,
    with_share_interval,
)
from repeng_nb.intervals.permutation import p_value, permutation_p, permuted_auroc, permuted_labels, rank_test
from repeng_nb.intervals.roc import auroc, auroc_draws, best_cutoff
