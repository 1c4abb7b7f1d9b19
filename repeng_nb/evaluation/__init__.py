"""The sweep over algorithms, datasets and layers, and what is made of its outcomes."""

from repeng_nb.evaluation.bank import NULLS, PROBES, train_outside_sweep
from repeng_nb.evaluation.comparison import Comparison, compare, late_layers, layer_at
from repeng_nb.evaluation.evidence import PROBE, Evidence
from repeng_nb.evaluation.protocols import PROTOCOLS, Rules
from repeng_nb.evaluation.resampling import accuracy_draws
from repeng_nb.evaluation.sweep import sweep

__all__ = [
    "NULLS",
    "PROBE",
    "PROBES",
    "PROTOCOLS",
    "Comparison",
    "Evidence",
    "Rules",
    "accuracy_draws",
    "compare",
    "late_layers",
    "layer_at",
    "sweep",
    "train_outside_sweep",
]
