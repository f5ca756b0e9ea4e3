"""The faults. Each leaves at least one process of every kind running."""

import signal
import time
from contextlib import closing
from functools import partial

from memsluice.ingest.kafka.admin import Admin
from support import eventually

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


def named(fault, target):
    return f"{fault.__name__} {target}", partial(fault, target)


RESTARTS = [named(restart, service) for service in ("kafka", "redis", "opensearch")]
FULL = [named(fault, stage) for fault in (kill, kill, freeze, add, remove) for stage in STAGES] + RESTARTS
SHORT = [*(named(kill, stage) for stage in STAGES), named(freeze, "construct"), named(remove, "critic"), *RESTARTS]
