"""Training rows, prepared once for all the algorithms."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.linalg import lapack, solve_triangular
from scipy.sparse import csr_array

from repeng_nb.errors import UserError

T = TypeVar("T")


class RowSpace:
    """Express rows in an orthonormal basis of their span.

    With fewer rows than dimensions, a fit that no rotation changes is cheaper there, and gives the same direction.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        self._cached_factors: tuple[np.ndarray, np.ndarray | None] | None = None

    @property
    def _factors(self) -> tuple[np.ndarray, np.ndarray | None]:
        # Not a `cached_property`, which in Python 3.11 makes all threads wait on one lock.
        self._cached_factors = self._cached_factors or self._factorise()
        return self._cached_factors

    def _factorise(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Give the coordinates, and the rows that span the rest. With enough rows, leave them as they are."""
        if len(self.rows) >= self.rows.shape[1]:
            return self.rows, None
        factor, pivots, rank, _ = lapack.dpstrf(self.rows @ self.rows.T, lower=True)
        return np.tril(factor)[np.argsort(pivots), :rank], pivots[:rank] - 1

    @property
    def coordinates(self) -> np.ndarray:
        return self._factors[0]

    def expand(self, vector: np.ndarray) -> np.ndarray:
        """Turn coordinates back into a direction among the activations. Several come as a row each."""
        coordinates, pivots = self._factors
        if pivots is None:
            return vector
        weights = np.zeros((*vector.shape[:-1], len(self.rows)))
        weights[..., pivots] = solve_triangular(
            coordinates[pivots], vector.T, lower=True, trans="T", check_finite=False
        ).T
        return weights @ self.rows


class TrainingSet:
    """Hold centred rows with their labels, and the work on them that algorithms can share.

    `groups` and `answer_types` are integer codes, one a row. `groups` is None if the rows are unpaired.
    """

    def __init__(self, X: Any, y: Any, groups: Any = None, answer_types: Any = None) -> None:
        self.rows = np.array(X, dtype=float)
        self.labels = _checked_labels(y, len(X))
        self.mean = self.rows.mean(axis=0)
        self.rows -= self.mean
        self.has_variance = bool(self.rows.any())
        self._shared: dict[Hashable, Any] = {}
        self.space = RowSpace(self.rows)
        self.groups = None
        if groups is not None and not pd.isna(np.asarray(groups, dtype=object)).all():
            self.groups = _as_codes(groups, "groups", len(X), alone_if_missing=True)
        self.answer_types = np.zeros(len(X), int)
        if answer_types is not None:
            self.answer_types = _as_codes(answer_types, "answer_types", len(X), alone_if_missing=False)
        # A mixed one has true and false rows. A shuffled copy keeps these counts, so every probe can have a control.
        self.n_types = len(np.unique(self.answer_types))
        self.n_mixed_types = _count_mixed(self.answer_types, self.labels)
        self.n_mixed_groups = 0 if self.groups is None else _count_mixed(self.groups, self.labels)

    def cached(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """Call `compute(self, *arguments)` once for all algorithms and shuffled copies. It must not use the labels."""
        if (key := (compute, *arguments)) not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return self._shared[key]

    def shuffled(self, rng: np.random.Generator) -> Self:
        """Copy the set with its labels permuted, within questions if there are any."""
        other = copy(self)
        other.labels = permute_within(self.labels, self.groups, rng)
        return other

    def class_gap(self, values: np.ndarray) -> np.ndarray:
        """Subtract the mean of the false rows' values from that of the true rows'."""
        return np.where(self.labels, 1 / self.labels.sum(), -1 / (~self.labels).sum()) @ values


def scatter_matrix(data: TrainingSet) -> np.ndarray:
    """Multiply the rows' coordinates by themselves, which gives their covariance times their number."""
    return data.space.coordinates.T @ data.space.coordinates


def cholesky(symmetric: np.ndarray) -> np.ndarray:
    """Give the lower factor. NumPy's lets other threads run, as SciPy's does not, and is faster in column order."""
    return np.linalg.cholesky(symmetric.T)


def centred(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Subtract from each row of `values` the mean of the rows that share its code."""
    codes = codes.astype(int)
    if values.ndim == 1:
        return values - np.bincount(codes, values)[codes] / np.bincount(codes)[codes]
    averaging = csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))
    means = (averaging @ values)[codes]
    return np.subtract(values, means, out=means)


def contrast_pairs(data: TrainingSet, rng: np.random.Generator) -> np.ndarray:
    """Pick a true and a false row of each question, as row numbers shaped (2, questions), in their listed order."""
    assert data.groups is not None
    chosen = np.full((2, data.groups.max() + 1), -1)
    for row in rng.permutation(len(data.labels)):
        chosen[int(data.labels[row]), data.groups[row]] = row
    pairs = np.sort(chosen[:, (chosen >= 0).all(axis=0)], axis=0)
    if not pairs.size:
        raise UserError("This algorithm needs groups that hold both a true and a false row.")
    return pairs


def permute_within(labels: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Shuffle labels within each group, or among all the rows if there are no groups."""
    groups = np.zeros(len(labels), int) if groups is None else groups
    permuted = np.empty_like(labels)
    permuted[np.argsort(groups, kind="stable")] = labels[np.lexsort((rng.random(len(labels)), groups))]
    return permuted


def _count_mixed(codes: np.ndarray, labels: np.ndarray) -> int:
    """Count the codes that have both true and false rows."""
    return len(np.intersect1d(codes[labels], codes[~labels]))


def _checked_labels(y: Any, n_rows: int) -> np.ndarray:
    """Check that there is a label for each row, and both classes, and give them as booleans."""
    labels = np.asarray(y)
    if labels.shape != (n_rows,):
        raise UserError(f"There are {n_rows} rows, but the labels have shape {labels.shape}.")
    if set(labels.tolist()) != {False, True}:
        raise UserError("A probe needs both true and false rows, labelled True and False or 1 and 0.")
    return labels.astype(bool)


def _as_codes(values: Any, name: str, n_rows: int, alone_if_missing: bool) -> np.ndarray:
    """Number the distinct values. Missing ones share a number, or get one each if `alone_if_missing`."""
    codes, _ = pd.factorize(np.asarray(values, dtype=object))
    if len(codes) != n_rows:
        raise UserError(f"There are {n_rows} rows, but {len(codes)} {name}.")
    missing = codes < 0
    codes[missing] = codes.max() + 1 + (np.arange(missing.sum()) if alone_if_missing else 0)
    return codes
