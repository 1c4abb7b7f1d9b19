import os

import pytest
from hypothesis import settings

from repeng_nb.study import kernel

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    os.environ["REPENG_NB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def no_message_was_shown_yet():
    """Outside a kernel, each is logged once a process."""
    kernel._said.clear()
