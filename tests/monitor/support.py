from tests.chapters.support import run_here
from tests.planted import swept


def monitored(study, **search):
    """Runs all that the `monitor` chapter needs, and returns what that chapter said."""
    swept(study)
    run_here("better", study, n_search_banks=0, n_resamples=40, **search)
    return run_here("monitor", study)
