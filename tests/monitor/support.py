from tests.chapters.support import run_here
from tests.planted import swept

SMALL_SEARCH = {"n_search_banks": 0, "n_statement_questions": 4, "n_banks": 0, "n_resamples": 40}
SMALL_CONFIRMATION = {"n_unseen_sentences": 12, "n_banks": 19, "n_unseen_resamples": 40}


def monitored(study, **search):
    """Runs all that the `monitor` chapter needs, and returns what that chapter said."""
    swept(study)
    run_here("better", study, **SMALL_SEARCH, **search)
    return run_here("monitor", study, **SMALL_CONFIRMATION)
