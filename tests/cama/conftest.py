import threading

import pytest

from tests.cama.mock_server import Mock


@pytest.fixture
def mock(tmp_path, monkeypatch):
    monkeypatch.setenv("REPENG_NB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.test_is_over.set()
        server.shutdown()
