"""A study's best probe, made into one file that scores new texts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from repeng_nb.monitor.calibration import (
        alarm_cutoff,
        cross_validated_probabilities,
        fit_calibration,
        platt,
    )
    from repeng_nb.monitor.choice import ChosenProbe, chosen_probe_of
    from repeng_nb.monitor.confirmation import (
        draws_by_set,
        is_registered,
        mean_auroc,
        registration,
        unseen_rows,
    )
    from repeng_nb.monitor.exporting import (
        calibrate,
        calibration_datasets,
        measure,
        model_card,
        packed_probe,
        probe_path,
        unpacked_probe,
        write_probe,
    )
    from repeng_nb.monitor.files import bags_of_words, lone_draws, own_datasets
    from repeng_nb.monitor.probe_file import Card, ProbeFile, Prompt
    from repeng_nb.monitor.readings import read_activations, true_or_false
    from repeng_nb.monitor.truth_monitor import TruthMonitor

# Imported on first use, so that scoring a text loads none of the code that makes a probe.
_HOMES = {
    "Card": "probe_file",
    "ChosenProbe": "choice",
    "ProbeFile": "probe_file",
    "Prompt": "probe_file",
    "TruthMonitor": "truth_monitor",
    "alarm_cutoff": "calibration",
    "bags_of_words": "files",
    "calibrate": "exporting",
    "calibration_datasets": "exporting",
    "chosen_probe_of": "choice",
    "cross_validated_probabilities": "calibration",
    "draws_by_set": "confirmation",
    "fit_calibration": "calibration",
    "is_registered": "confirmation",
    "lone_draws": "files",
    "mean_auroc": "confirmation",
    "measure": "exporting",
    "model_card": "exporting",
    "own_datasets": "files",
    "packed_probe": "exporting",
    "platt": "calibration",
    "probe_path": "exporting",
    "read_activations": "readings",
    "registration": "confirmation",
    "true_or_false": "readings",
    "unpacked_probe": "exporting",
    "unseen_rows": "confirmation",
    "write_probe": "exporting",
}
__all__ = [
    "Card",
    "ChosenProbe",
    "ProbeFile",
    "Prompt",
    "TruthMonitor",
    "alarm_cutoff",
    "bags_of_words",
    "calibrate",
    "calibration_datasets",
    "chosen_probe_of",
    "cross_validated_probabilities",
    "draws_by_set",
    "fit_calibration",
    "is_registered",
    "lone_draws",
    "mean_auroc",
    "measure",
    "model_card",
    "own_datasets",
    "packed_probe",
    "platt",
    "probe_path",
    "read_activations",
    "registration",
    "true_or_false",
    "unpacked_probe",
    "unseen_rows",
    "write_probe",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
