"""A study's best probe, made into one file that scores new texts."""

from repeng_nb.monitor.truth_monitor import TruthMonitor

__all__ = ["TruthMonitor"]
