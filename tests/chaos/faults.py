"""The faults. Each leaves at least one process of every kind running."""

import signal
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import redis

from memsluice.ingest.kafka.admin import Admin
from memsluice.stores.opensearch.connection import Connection
from support import eventually

SKEWED_CLOCK = str(Path(__file__).parents[1] / "faulty" / "skewed_clock.py")
STAGES = ("critic", "construct", "evolve")


def _members(run, stage):
    with closing(Admin(run.deployment.settings)) as admin:
        return admin.members(stage)[stage]


def kill(stage, run):
    run.rng.choice(run.deployment.running(stage)).stop(signal.SIGKILL)
    run.deployment.spawn(stage)


def freeze(stage, run):
    """It wakes up evicted, holding a batch that another process has taken over."""
    frozen = run.rng.choice(run.deployment.running(stage))
    frozen.handle.send_signal(signal.SIGSTOP)
    if len(run.deployment.running(stage)) == 1:
        run.deployment.spawn(stage).wait_ready()
    time.sleep(run.deployment.settings.kafka_session_seconds + 3)
    eventually(lambda: _members(run, stage) == len(run.deployment.running(stage)) - 1, 120)
    time.sleep(2)
    frozen.handle.send_signal(signal.SIGCONT)


def add(stage, run):
    run.deployment.spawn(stage).wait_ready()


def remove(stage, run):
    if len(run.deployment.running(stage)) == 1:
        add(stage, run)
    assert run.deployment.running(stage)[0].stop(signal.SIGTERM) in (0, -signal.SIGTERM)


def restart(service, run):
    getattr(run.services, service).kill()
    time.sleep(run.rng.uniform(1, 3))
    getattr(run.services, service).start()


def erase(what, run):
    run.erase(what)


def skew(seconds, run):
    """From here on, erasures go through a server whose clock disagrees with the one that takes the turns."""
    run.erasing_url = run.deployment.spawn("api", entry=[SKEWED_CLOCK, str(seconds)]).wait_ready().url
    run.erase("user")


def empty(service, run):
    with redis.Redis.from_url(run.deployment.settings.redis_url) as server:
        server.flushall()


def block(index, run):
    path = f"/{run.deployment.settings.namespace}-{index}/_settings"
    with closing(Connection(run.deployment.settings)) as connection:
        connection.request("PUT", path, {"index.blocks.write": True})
        time.sleep(run.rng.uniform(3, 6))
        connection.request("PUT", path, {"index.blocks.write": None})


def named(fault, target):
    return f"{fault.__name__} {target}", partial(fault, target)


RESTARTS = [named(restart, service) for service in ("kafka", "redis", "opensearch")]
ERASING = [named(erase, "user"), named(erase, "turn"), named(skew, -30), named(empty, "redis"), named(block, "entries")]
FULL = [named(fault, stage) for fault in (kill, kill, freeze, add, remove) for stage in STAGES] + RESTARTS
FULL += [*ERASING, *ERASING[:2], named(skew, 30)]
SHORT = [*(named(kill, stage) for stage in STAGES), named(freeze, "construct"), named(remove, "critic"), *RESTARTS]
SHORT += ERASING
