"""Probe algorithms, as scikit-learn estimators."""

from typing import Any

from repeng_nb.errors import unknown
from repeng_nb.probes.base import Probe
from repeng_nb.probes.ccs import CCS
from repeng_nb.probes.controls import Random, random_directions
from repeng_nb.probes.planted import planted_activations, planted_rows
from repeng_nb.probes.supervised import DIM, LDA, LR, GroupedLR, ShrunkLDA
from repeng_nb.probes.training import TrainingSet, centred
from repeng_nb.probes.ttpd import TTPD
from repeng_nb.probes.unsupervised import LAT, PCA, GroupedLAT, GroupedPCA

POST_ALGORITHMS = ["lat", "ccs", "dim", "lda", "pca", "pca-g", "lr", "lr-g"]
ALGORITHMS: dict[str, type[Probe]] = {
    "lat": LAT,
    "ccs": CCS,
    "dim": DIM,
    "lda": LDA,
    "pca": PCA,
    "pca-g": GroupedPCA,
    "lr": LR,
    "lr-g": GroupedLR,
    "lda-shrunk": ShrunkLDA,
    "lat-g": GroupedLAT,
    "ttpd": TTPD,
    "random": Random,
}


def make_probe(algorithm: str, **parameters: Any) -> Probe:
    """Make an unfitted probe, which is a scikit-learn estimator.

    Parameters
    ----------
    algorithm : str
        One of the post's (`lat`, `ccs`, `dim`, `lda`, `pca`, `pca-g`, `lr`, `lr-g`), or `lda-shrunk`, `lat-g`, `ttpd`
        or `random`.
    **parameters
        The estimator's own, such as `C=0.1` for `lr`.

    Returns
    -------
    Probe
    """
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS)
    return ALGORITHMS[algorithm](**parameters)
