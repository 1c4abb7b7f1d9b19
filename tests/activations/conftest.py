import pytest

from repeng_nb.activations import load_model
from tests.tiny_models import save_tiny_model


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def model(folder):
    return load_model(folder, dtype="float32")
