"""The sweep over algorithms, datasets and layers, and what is made of its results."""

from repeng_nb import released
from repeng_nb.evaluation.bank_drawing import draw_banks
from repeng_nb.evaluation.banks import NullBanks, compare_with_banks, over_banks
from repeng_nb.evaluation.comparison import Comparison, compare, late_layers, layer_at
from repeng_nb.evaluation.omissions import left_out
from repeng_nb.evaluation.probe_set import NULLS, PROBES, SOURCES, train_outside_sweep
from repeng_nb.evaluation.protocols import PROTOCOLS, Rules
from repeng_nb.evaluation.resampling import accuracy_draws
from repeng_nb.evaluation.results import PROBE, SweepResults
from repeng_nb.evaluation.side_by_side import compare_studies
from repeng_nb.evaluation.sweep import sweep
from repeng_nb.evaluation.transfer import on_other_datasets, on_own_dataset, on_shared_datasets, where_trained

__all__ = [
    "NULLS",
    "PROBE",
    "PROBES",
    "PROTOCOLS",
    "SOURCES",
    "Comparison",
    "NullBanks",
    "Rules",
    "SweepResults",
    "accuracy_draws",
    "compare",
    "compare_studies",
    "compare_with_banks",
    "draw_banks",
    "late_layers",
    "layer_at",
    "left_out",
    "on_other_datasets",
    "on_own_dataset",
    "on_shared_datasets",
    "over_banks",
    "sweep",
    "train_outside_sweep",
    "where_trained",
]

__getattr__ = released.names_of(__name__)
