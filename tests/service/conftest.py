import pytest
from fastapi.testclient import TestClient

from memsluice.engine.operations import open_engine
from memsluice.settings import Settings
from memsluice_service.api.app import create_app


@pytest.fixture
def serve(tmp_path):
    """Makes an in-process API on an embedded store."""
    engines = []

    def make(role="both", local=True, **settings):
        engines.append(open_engine(Settings(data=tmp_path / "store", **settings)))
        return TestClient(create_app(engines[-1], role, local), base_url="http://127.0.0.1:8420")

    yield make
    for engine in engines:
        engine.close()
