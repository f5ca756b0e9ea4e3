"""Real services, and memory on both engines."""

import json
import os
import uuid
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

import launcher
from memsluice import Client, Memory
from memsluice.engine.runtime import cluster_runtime, embedded_runtime
from memsluice.settings import Settings
from memsluice_lab.deployment import Deployment
from memsluice_service.keys import Keys
from services import running_services
from support import QUICK, Settled

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")

# JSON with kafka_bootstrap, redis_url and opensearch_url: services that are already running, to save their start.
RUNNING_SERVICES = os.environ.get("MEMSLUICE_TEST_SERVICES")
for name in [name for name in os.environ if name.startswith("MEMSLUICE_") and name != "MEMSLUICE_TOOLS"]:
    del os.environ[name]
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path, monkeypatch):
    """No test may touch the developer's own store."""
    monkeypatch.setenv("MEMSLUICE_DATA", str(tmp_path / "default-store"))


@pytest.fixture(scope="session")
def tools():
    try:
        return launcher.install()
    except launcher.Unavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def services(tools, tmp_path_factory):
    """A test that stops one of them must start it again."""
    with running_services(tmp_path_factory.mktemp("services")) as running:
        yield running


@pytest.fixture(scope="session")
def addresses(request):
    """The services' settings, for tests that leave them running."""
    return json.loads(RUNNING_SERVICES) if RUNNING_SERVICES else request.getfixturevalue("services").settings


@pytest.fixture
def deploy(addresses, tmp_path):
    """Makes a namespace of the test's own, with no process running yet."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            Deployment(tmp_path / "deployment", **addresses | QUICK | settings)
        )


@pytest.fixture(scope="session")
def cluster(addresses, tmp_path_factory):
    """A critic, both workers and the API, as separate processes."""
    with Deployment(tmp_path_factory.mktemp("cluster"), **addresses, **QUICK) as deployment:
        deployment.start()
        yield deployment


@pytest.fixture
def tenant():
    return f"tenant-{uuid.uuid4().hex[:10]}"


@pytest.fixture(scope="session")
def client_of():
    def connect(deployment, tenant, scope="admin"):
        with closing(cluster_runtime(deployment.settings)) as runtime:
            secret, _ = Keys(runtime).create(tenant, scope, None)
        return Client(deployment.url, secret)

    return connect


@pytest.fixture(params=["embedded", "cluster"])
def engine_name(request):
    return request.param


@pytest.fixture
def memory(engine_name, request, tmp_path, tenant, client_of):
    """An empty memory on each engine. Its `remember` returns once everything is searchable and evolved."""
    if engine_name == "embedded":
        opened = Memory(tmp_path / "store", tenant=tenant)
    else:
        opened = client_of(request.getfixturevalue("cluster"), tenant)
    with Settled(opened.backend) as settled:
        yield settled


@pytest.fixture(scope="session")
def bare_stores(addresses, tmp_path_factory):
    """Indexes that no worker touches."""
    with Deployment(tmp_path_factory.mktemp("stores"), **addresses, **QUICK) as deployment:
        yield deployment


@pytest.fixture
def runtime(engine_name, request, tmp_path):
    """Each engine's stores, with the stages run by the test itself."""
    if engine_name == "embedded":
        opened = embedded_runtime(Settings(data=tmp_path / "store"))
    else:
        opened = cluster_runtime(request.getfixturevalue("bare_stores").settings)
    with closing(opened):
        yield opened
