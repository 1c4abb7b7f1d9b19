"""How often the tournament's winner is called "above the nulls", on planted studies with and without a signal."""

import tempfile
from os import environ
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from joblib import Parallel, delayed

from repeng_nb import make_probe
from repeng_nb.evaluation import Comparison, over_banks
from repeng_nb.evaluation.tournament import winner_score
from repeng_nb.intervals import wilson
from repeng_nb.pages import beats_banks, nulls_of
from tests.benchmarks.trials import print_table
from tests.planted import axis, plant_study, with_banks

# The length of the direction that all datasets share, in standard deviations of the noise, and the trials.
SIGNALS = {0: 200, 0.2: 40, 0.4: 40}


def score(sweep, source):
    """By the post's rules, since with no signal `strict` has no dataset to count."""
    return winner_score(Comparison(sweep, "post", source))


def trial(signal, seed):
    """Whether each rule says "above"."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(environ, REPENG_NB_CACHE=f"{scratch}/cache"):
        directions = dict.fromkeys("abcd", axis(0, 24, signal))
        study = plant_study(Path(scratch) / "study", directions, (60, 60, 100), layers=(2, 3), seed=seed)
        with_banks(study, {name: make_probe(name) for name in ["dim", "lda", "pca"]})
        banks = over_banks(study, score)
        return {
            **{f"p ≤ 0.05 against `{row.source}`": row.p <= 0.05 for row in nulls_of(banks).itertuples()},
            "above the nulls": beats_banks(banks),
        }


def main():
    columns = {}
    for signal, n in SIGNALS.items():
        shares = pd.DataFrame(Parallel(-1)(delayed(trial)(signal, seed) for seed in range(n))).mean()
        columns[f"signal {signal}, {n} studies"] = shares.map(
            lambda share, n=n: "{:.1%} ({:.1%} to {:.1%})".format(share, *wilson(share, n))
        )
    table = pd.DataFrame(columns).reset_index(names="rule")
    print_table(list(table), table.to_numpy().tolist())
