"""How often each test finds something, on planted studies with and without a signal."""

import tempfile
from os import environ
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from repeng_nb import make_probe
from repeng_nb.evaluation import Comparison, accuracy_draws, permuted_accuracy, winner_test
from repeng_nb.intervals import permutation_p, permuted_auroc, wilson, with_interval
from repeng_nb.monitor import Trainer
from repeng_nb.tables import pick
from tests.benchmarks.trials import print_table
from tests.planted import axis, plant_study, swept

# The length of the direction that all datasets share, in standard deviations of the noise, and the trials.
SIGNALS = {0: 200, 0.2: 40, 0.4: 40}
N_PERMUTATIONS = 99


def trial(signal, seed):
    """Whether each test finds something, at 5%. The last dataset has lone statements."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(environ, REPENG_NB_CACHE=f"{scratch}/cache"):
        directions = dict.fromkeys("abcd", axis(0, 24, signal))
        study = plant_study(Path(scratch) / "study", directions, (60, 60, 100), (2, 3), {"d": 1}, seed=seed)
        sweep = swept(study, {name: make_probe(name) for name in ["dim", "lda", "pca"]})
        trainer, rows = Trainer(study), pick(study.rows, dataset="a", split="test")
        scores = trainer.fit(trainer.without(["a"])).scores(study, rows)
        rival = np.random.default_rng(seed).normal(size=len(rows))
        draws = accuracy_draws(pd.DataFrame([scores.to_numpy(), rival]), rows, 200, seed).loc["strict"]
        p_values = {
            "the model can do a dataset": study.table("doable").p[0],
            "the tournament's winner, by the post's rules": winner_test(
                Comparison(sweep, "post"), N_PERMUTATIONS
            ).p.item(),
            "the pooled probe's accuracy on a new dataset": permutation_p(
                permuted_accuracy(scores, rows, N_PERMUTATIONS, seed)
            ),
            "its AUROC there": permutation_p(permuted_auroc(scores, rows, N_PERMUTATIONS, seed)),
        }
        lead = with_interval(draws.diff(-1).head(1)).iloc[0]
        found = {test: p <= 0.05 for test, p in p_values.items()}
        return found | {"its paired difference from a guesser": not lead.low <= 0 <= lead.high}


def main():
    columns = {}
    for signal, n in SIGNALS.items():
        shares = pd.DataFrame(Parallel(-1)(delayed(trial)(signal, seed) for seed in range(n))).mean()
        columns[f"signal {signal}, {n} studies"] = shares.map(
            lambda share, n=n: "{:.1%} ({:.1%} to {:.1%})".format(share, *wilson(share, n))
        )
    table = pd.DataFrame(columns).reset_index(names="test")
    print_table(list(table), table.to_numpy().tolist())
