"""A topic or an index that is lost, and services that answer but cannot work."""

import json
import signal
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
import redis
from confluent_kafka import Producer

from memsluice import Client, Unavailable
from memsluice.ingest.kafka.admin import Admin
from memsluice.stores.opensearch.connection import Connection
from memsluice.support.clock import now
from memsluice_schemas.api import Paging
from support import Settled, cli, eventually, everything, publish_raw, said, texts

SKEWED = str(Path(__file__).parents[1] / "faulty" / "skewed_clock.py")


def failing(client):
    return {check.name: check.detail for check in client.backend.health().checks if not check.ok}


def admin_of(deployment):
    return closing(Admin(deployment.settings))


def opensearch(deployment, method, path, body=None):
    with closing(Connection(deployment.settings)) as connection:
        connection.request(method, f"/{deployment.settings.namespace}-{path}", body)


def drained(deployment, stage):
    with admin_of(deployment) as admin:
        eventually(lambda: not any(each.lag for each in admin.progress(stage)[stage].values()))


def test_turns_unread_on_a_recreated_construct_topic_are_replayed(deploy):
    deployment = deploy()
    deployment.start("critic", "api")
    client = Client(deployment.url)
    client.remember([said(f"I swam {count} lengths today.", count) for count in range(40)], "ana")
    drained(deployment, "critic")
    with admin_of(deployment) as admin:
        admin.delete_topics(deployment.settings.topics.construct)
        eventually(lambda: "created" in admin.create_topics()[deployment.settings.topics.construct])
    eventually(lambda: "recreated" in failing(client).get("Kafka", ""))

    assert "40 turns were stored again" in cli("init", env=deployment.environment()).stdout
    assert len(client.turns("ana")) == 40
    eventually(lambda: "Kafka" not in failing(client))

    with admin_of(deployment) as admin:
        admin.delete_topics(deployment.settings.topics.turns)
    assert cli("init", env=deployment.environment(), check=False).returncode == 1
    assert "unread turns are lost" in client.backend.dead_letters(Paging()).items[0].cause


def test_a_lost_index_is_replayed_without_what_was_erased_or_refused_loudly(deploy):
    deployment = deploy()
    deployment.start()
    client = Settled(Client(deployment.url, retry_seconds=0).backend)
    client.remember(
        [said("I keep a tortoise.", 0), said("I have lupus.", 1, id="lupus"), said("I play the oboe.", 2)], "ana"
    )
    client.remember("I breed canaries.", "ben")
    client.forget("ana", turn_id="lupus")
    client.forget("ben")

    opensearch(deployment, "DELETE", "entries-v1")
    with pytest.raises(Unavailable):
        client.recall("tortoise", "ana")
    cli("init", env=deployment.environment())
    eventually(lambda: not failing(client))
    assert texts(client.turns("ana")) == ["I keep a tortoise.", "I play the oboe."] and client.users() == ["ana"]

    client.delete(client.memories("ana")[0].id, "ana")
    opensearch(deployment, "DELETE", "entries-v1")
    opensearch(deployment, "DELETE", "shelf-v1")
    refusal = cli("init", env=deployment.environment(), check=False)
    assert refusal.returncode == 1 and "--accept-loss" in refusal.stderr
    cli("init", "--accept-loss", env=deployment.environment())
    # It may have had keys, for all that anyone can tell now.
    eventually(lambda: httpx.get(f"{deployment.url}/v1/users").status_code == 401)
    cli("keys", "open", "--yes", env=deployment.environment())
    eventually(lambda: httpx.get(f"{deployment.url}/v1/users").is_success)
    assert texts(client.turns("ana")) == ["I keep a tortoise."] and client.users() == ["ana"]


def test_forget_covers_stored_and_queued_turns_whatever_the_clocks_say(deploy):
    deployment = deploy()
    deployment.start("critic", "construct", "api")
    slow, fast = (deployment.spawn("api", entry=[SKEWED, seconds]).wait_ready() for seconds in ("-30", "30"))
    client = Client(deployment.url)
    client.remember("I keep a tortoise.", "ana", wait=False)
    eventually(lambda: client.turns("ana"))

    (critic,) = deployment.running("critic")
    critic.handle.send_signal(signal.SIGSTOP)
    Client(fast.url).remember(said("I breed canaries.", id="fast"), "ana")
    producer = Producer({"bootstrap.servers": deployment.settings.kafka_bootstrap})
    stamp = {"memsluice-received": (now() + timedelta(hours=1)).isoformat()}
    producer.produce(
        deployment.settings.topics.turns, json.dumps(said("I have lupus.", id="raw", user_id="ana")), headers=stamp
    )
    producer.produce(deployment.settings.topics.turns, b'{"user_id": "ana", "id": "cut", "text": "I grow fi')
    assert producer.flush(30) == 0
    assert Client(slow.url).forget("ana").turns == 1
    Client(slow.url).remember(said("I play the oboe.", id="later"), "ana")
    critic.handle.send_signal(signal.SIGCONT)

    eventually(
        lambda: (
            [each.status for each in client.receipts(["fast", "raw", "later"], "ana")] == ["erased", "erased", "stored"]
        )
    )
    drained(deployment, "critic")
    publish_raw(deployment, b'{"user_id": "ben", "text": "I grow lem')
    (letter,) = eventually(lambda: client.backend.dead_letters(Paging()).items)
    assert letter.user_id == "ben"
    publish_raw(deployment, b'{"user_id": "ben", "text": "I grow lim', key=b"acme/ben")
    drained(deployment, "critic")
    assert client.backend.dead_letters(Paging()).items == (letter,)
    client.forget("ben")
    assert not any(word in everything(client) for word in ("tortoise", "canaries", "lupus", "I grow"))


def test_status_names_a_read_only_index_a_full_redis_and_a_stage_that_stands_still(deploy):
    deployment = deploy(stall_seconds=1, kafka_session_seconds=60)
    critic, *_ = deployment.start()
    client = Client(deployment.url)
    eventually(lambda: not failing(client))

    opensearch(
        deployment,
        "PUT",
        "entries/_settings",
        {"index.blocks.read_only_allow_delete": False, "index.blocks.write": True},
    )
    assert "read-only" in failing(client)["OpenSearch"]
    assert cli("status", env=deployment.environment(url=deployment.url), check=False).returncode == 1
    eventually(lambda: not critic.ready)
    opensearch(deployment, "PUT", "entries/_settings", {"index.blocks.write": None})

    with redis.Redis.from_url(deployment.settings.redis_url) as server:
        server.config_set("maxmemory", 1)
        try:
            assert "maxmemory" in failing(client)["Redis"]
        finally:
            server.config_set("maxmemory", 0)

    critic.handle.send_signal(signal.SIGSTOP)
    client.remember("I keep a tortoise.", "ana")
    eventually(lambda: "no progress" in failing(client).get("critic", ""))
    critic.handle.send_signal(signal.SIGCONT)
    eventually(lambda: not failing(client))
