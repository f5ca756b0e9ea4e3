import asyncio
import json
import socket
import subprocess
import sys

import httpx
import pytest
import redis
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from launcher import Kafka, LaunchError, OpenSearch, Redis, Unavailable, install
from launcher.local import Process


def test_install_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSLUICE_TOOLS", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="Install micromamba"):
        install()


def test_a_finished_install_fetches_nothing(tools, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSLUICE_TOOLS", str(tools.root))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert install() == tools


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(LaunchError, match=f"Redis needs port {port}"):
            Redis(tmp_path, port).start()


def test_a_process_that_exits_is_reported_with_its_log(tmp_path, monkeypatch):
    monkeypatch.setattr("launcher.local.MEMSLUICE", sys.executable)
    with pytest.raises(LaunchError, match=r"(?s)critic exited.*no brokers"):
        Process(tmp_path / "critic", None, ["-c", "raise SystemExit('no brokers')"], {}).start()


def test_a_later_owner_of_the_pid_is_left_alone(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (tmp_path / "pid.json").write_text(json.dumps({"pid": bystander.pid, "started": 0}))
        Redis(tmp_path).kill()
        assert bystander.poll() is None


@pytest.mark.usefixtures("tools")
def test_redis_survives_a_kill_and_a_later_run_can_stop_it(tmp_path):
    with Redis(tmp_path, password="p@ss word") as server:
        redis.from_url(server.url).set("kept", "yes")
        server.kill()
        server.start()
        assert redis.from_url(server.url).get("kept") == b"yes"
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", server.port, retry=None).get("kept")
        Redis(tmp_path).stop()
        assert not server.running


async def topics_after_creating(kafka, name):
    admin = AIOKafkaAdminClient(
        bootstrap_servers=kafka.sasl_url,
        security_protocol="SASL_PLAINTEXT",
        sasl_plain_username=kafka.sasl_username,
        sasl_plain_password=kafka.sasl_password,
    )
    try:
        await admin.start()
        await admin.create_topics([NewTopic(name, 1, 1)])
        return await admin.list_topics()
    finally:
        await admin.close()


@pytest.mark.usefixtures("tools")
def test_kafka_keeps_its_topics_when_a_later_run_restarts_it(tmp_path):
    with Kafka(tmp_path) as first:
        asyncio.run(topics_after_creating(first, "before"))
        first.kill()
        with Kafka(tmp_path, first.port) as second:
            assert "before" in asyncio.run(topics_after_creating(second, "after"))


@pytest.mark.usefixtures("tools")
def test_opensearch_takes_vectors_and_survives_a_kill(tmp_path):
    mapping = {"mappings": {"properties": {"vector": {"type": "knn_vector", "dimension": 2, "data_type": "byte"}}}}
    with OpenSearch(tmp_path) as server, httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        node = (tmp_path / "node").resolve()
        client.put("/kept", json=mapping).raise_for_status()
        client.put("/kept/_doc/1", json={"vector": [3, -4]}).raise_for_status()
        server.kill()
        server.start()
        assert client.get("/kept/_doc/1").json()["_source"] == {"vector": [3, -4]}
    assert not node.exists()
