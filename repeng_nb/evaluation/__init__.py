"""The sweep over algorithms, datasets and layers, what is made of its results, and the baselines beside them."""

from repeng_nb.evaluation.accuracy import accuracy_and_auroc, accuracy_draws, permuted_accuracy
from repeng_nb.evaluation.bank_drawing import draw_banks
from repeng_nb.evaluation.banks import NullBanks, compare_with_banks, over_banks
from repeng_nb.evaluation.comparison import (
    Comparison,
    compare,
    late_layers,
    layer_at,
    left_out_groups,
    over_datasets,
)
from repeng_nb.evaluation.doable import permutation_test
from repeng_nb.evaluation.metrics import corrected_recovered, plain_recovered, share_above, threshold
from repeng_nb.evaluation.omissions import left_out
from repeng_nb.evaluation.pooling import Pool
from repeng_nb.evaluation.probe_set import PROBES, RANDOM, SOURCES, ProbeSet, train_outside_sweep
from repeng_nb.evaluation.prompting import answer_likelihoods, prompt_scores, residual_scores
from repeng_nb.evaluation.protocols import PROTOCOLS, Rules
from repeng_nb.evaluation.results import PROBE, SweepResults
from repeng_nb.evaluation.scoring import credit
from repeng_nb.evaluation.side_by_side import compare_studies, differences, require_comparable
from repeng_nb.evaluation.spectrum import weight_and_variance_by_band
from repeng_nb.evaluation.sweep import sweep
from repeng_nb.evaluation.tournament import best_probes, tournament_winners, winner_score, winner_test
from repeng_nb.evaluation.transfer import (
    on_other_datasets,
    on_own_dataset,
    on_shared_datasets,
    where_trained,
)
from repeng_nb.evaluation.words import cross_validated_words, word_features, word_scores
