from tests.chapters.support import run_here
from tests.planted import swept

SMALL_CONFIRMATION = {"n_unseen_sentences": 12, "n_permutations": 99, "n_unseen_resamples": 40}


def monitored(study):
    """Runs the sweep, which `export --algorithm` needs, and returns what the `monitor` chapter said."""
    swept(study)
    return run_here("monitor", study, **SMALL_CONFIRMATION)
