import dataclasses
import socket
import subprocess

import httpx
import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from launcher import LaunchError, free_port
from launcher.local import MEMSLUICE, LocalCluster, Ports
from launcher.ports import is_free


@pytest.fixture
def ports():
    return Ports(*(free_port() for _ in dataclasses.fields(Ports)))


def test_nothing_starts_if_a_port_is_taken(tmp_path, ports):
    with socket.create_server(("127.0.0.1", ports.api)), pytest.raises(LaunchError, match=f"port {ports.api}"):
        LocalCluster(tmp_path, ports).up()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("tools")
def test_up_gives_a_scraped_cluster_and_down_ends_it(tmp_path, ports):
    cluster = LocalCluster(tmp_path, ports)
    try:
        cluster.up()
        LocalCluster(tmp_path, ports).up()
        subprocess.run([MEMSLUICE, "status"], env={"MEMSLUICE_URL": cluster.api.url}, check=True)
        for attempt in Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.5), reraise=True):
            with attempt:
                answer = httpx.get(f"{cluster.prometheus.url}/api/v1/query?query=up==1", trust_env=False)
                jobs = {series["metric"]["job"] for series in answer.json()["data"]["result"]}
                assert jobs == {"critic", "construct", "evolve", "api"}
    finally:
        LocalCluster(tmp_path, ports).down()
        cluster.opensearch.discard()
    assert all(is_free(port) for port in dataclasses.astuple(ports))
