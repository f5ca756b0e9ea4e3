"""Each service stopped in turn, under a pipeline that reaches Kafka by SASL and Redis by password."""

from contextlib import contextmanager

import httpx
import pytest
import redis

from memsluice import Client, Misconfigured, Producer, Unavailable
from memsluice.domain.identity import Subject
from memsluice.engine.runtime import cluster_runtime
from memsluice_lab.deployment import Deployment
from memsluice_schemas.api import Paging
from support import QUICK, cli, eventually, said, texts


def sasl(services, password=None):
    return {
        "kafka_bootstrap": services.kafka.sasl_url,
        "kafka_security_protocol": "SASL_PLAINTEXT",
        "kafka_sasl_username": services.kafka.sasl_username,
        "kafka_sasl_password": password or services.kafka.sasl_password,
    }


@pytest.fixture(scope="module")
def secured(services, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("secured"), **services.settings | sasl(services), **QUICK) as deployment:
        deployment.start()
        yield deployment


@pytest.fixture
def client(secured):
    return Client(secured.url, retry_seconds=0)


@contextmanager
def down(service, deployment):
    service.kill()
    try:
        yield
    finally:
        service.start()
        for process in deployment.processes:
            eventually(lambda process=process: process.handle.poll() is not None or process.ready, 120)


def stored(client, turn, user_id):
    return eventually(lambda: client.receipts([turn["id"]], user_id)[0].status == "stored", 120)


def test_wrong_credentials_are_named_and_right_ones_stay_out_of_the_logs(secured, services, client):
    assert client.remember("I keep a tortoise.", "sasl", wait=True)[0].status == "stored"
    with Producer(**sasl(services, "wrong")) as producer, pytest.raises(Unavailable, match="refused the credentials"):
        producer.remember("hello", "ana")
    wrong = secured.settings.model_copy(update={"redis_url": f"redis://:wrong@127.0.0.1:{services.redis.port}"})
    with pytest.raises(Misconfigured, match="MEMSLUICE_REDIS_URL"):
        cluster_runtime(wrong).states.skipped(Subject("t", "ana"))
    logs = "".join(process.log.read_text() for process in secured.processes)
    assert services.kafka.sasl_password not in logs and services.redis.password not in logs


def test_with_kafka_down_recall_works_and_publishing_fails_plainly(secured, services, client):
    client.remember("I keep a tortoise.", "kafka", wait=True)
    oboe = said("I play the oboe.")
    with down(services.kafka, secured):
        assert "tortoise" in client.recall("Which pet?", "kafka").context
        reader = secured.spawn("api", "--role", "reader").wait_ready()
        assert "tortoise" in Client(reader.url).recall("Which pet?", "kafka").context
        assert reader.stop() in (0, -15)
        with pytest.raises(Unavailable, match="Kafka"):
            client.remember(oboe, "kafka")
        eventually(lambda: not secured.running("critic")[0].ready)
        assert "FAILING" in cli("status", env=secured.environment(), check=False).stdout
    Client(secured.url, retry_seconds=120).remember(oboe, "kafka")
    assert stored(client, oboe, "kafka")


def test_with_redis_down_turns_wait_and_recall_says_what_it_lacks(secured, services, client):
    client.remember("brb, the kettle is boiling over", "redis", wait=True)
    oboe = said("I play the oboe.")
    with down(services.redis, secured):
        assert client.remember(oboe, "redis")[0].status == "pending"
        eventually(lambda: not secured.running("critic")[0].ready)
        assert "kettle" in client.recall("Did I mention a kettle?", "redis").context
        assert client.recall("What is my bank's sort code?", "redis").degraded == ("shadow",)
    assert stored(client, oboe, "redis")


def test_an_emptied_redis_loses_no_memory(secured, services, client):
    client.remember(
        [said("My parking bay is C14.", 0), said("brb, the kettle is boiling over", 1)], "flushed", wait=True
    )
    redis.Redis.from_url(services.redis.url).flushall()
    assert client.remember(said("My parking bay is now F2.", 2), "flushed", wait=True)[0].route == "evolve"
    assert texts(client.memories("flushed")) == ["My parking bay is now F2."]
    assert "kettle" in client.recall("Did I mention a kettle?", "flushed").context


def test_with_the_index_down_recall_fails_turns_wait_and_sigterm_still_works(secured, services, client):
    oboe = said("I play the oboe.")
    with down(services.opensearch, secured):
        with pytest.raises(Unavailable, match="OpenSearch"):
            client.recall("oboe", "index")
        assert client.remember(oboe, "index")[0].status == "pending"
        (critic,) = secured.running("critic")
        eventually(lambda: critic.metric("memsluice_backlog_age_seconds") > 0 and not critic.ready)
        assert httpx.get(f"{critic.url}/healthz").is_success
        assert critic.stop() == 0
        secured.spawn("critic")
    assert stored(client, oboe, "index")
    assert not client.backend.dead_letters(Paging()).items
