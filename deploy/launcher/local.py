"""The whole cluster as background processes, with its state in one folder."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from launcher.errors import LaunchError
from launcher.kafka import Kafka
from launcher.opensearch import OpenSearch
from launcher.ports import HOST
from launcher.prometheus import Prometheus
from launcher.redis import Redis
from launcher.service import Command, Service

MEMSLUICE = Path(sys.executable).with_name("memsluice")

# Settings that would point the processes at another cluster, or at another way into this one.
_FOREIGN_SETTINGS = (
    "MEMSLUICE_URL",
    "MEMSLUICE_API_KEY",
    "MEMSLUICE_KAFKA_",
    "MEMSLUICE_OPENSEARCH_",
    "MEMSLUICE_METRICS_",
)


@dataclass(frozen=True)
class Ports:
    kafka: int = 9092
    redis: int = 6379
    opensearch: int = 9200
    prometheus: int = 9090
    api: int = 8420
    critic: int = 8421
    construct: int = 8422
    evolve: int = 8423


class Process(Service):
    """One `memsluice` command, which answers /readyz on `port`."""

    def __init__(self, data: Path, port: int, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        super().__init__(data, port)
        self.name = data.name
        self._command = Command([MEMSLUICE, *arguments], env)

    def prepare(self) -> Command:
        return self._command

    def answers(self) -> bool:
        return self._http_ok("/readyz")


class LocalCluster:
    def __init__(self, folder: Path, ports: Ports) -> None:
        self._folder = folder
        self.kafka = Kafka(folder / "kafka", ports.kafka)
        self.redis = Redis(folder / "redis", ports.redis)
        self.opensearch = OpenSearch(folder / "opensearch", ports.opensearch)
        self._env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_SETTINGS)},
            "MEMSLUICE_KAFKA_BOOTSTRAP": self.kafka.url,
            "MEMSLUICE_REDIS_URL": self.redis.url,
            "MEMSLUICE_OPENSEARCH_URL": self.opensearch.url,
        }
        self.api = Process(folder / "api", ports.api, ["serve", "--host", HOST, "--port", str(ports.api)], self._env)
        self._processes = [
            self._stage("critic", ports.critic, ["critic"]),
            self._stage("construct", ports.construct, ["worker", "construct"]),
            self._stage("evolve", ports.evolve, ["worker", "evolve"]),
            self.api,
        ]
        targets = {process.name: [f"{HOST}:{process.port}"] for process in self._processes}
        self.prometheus = Prometheus(folder / "prometheus", ports.prometheus, targets=targets, scrape_interval=5)
        self._servers = [self.opensearch, self.kafka, self.redis, self.prometheus]

    def up(self) -> None:
        """Start whatever is not running. On failure, stop what this call started."""
        missing = [service for service in (*self._servers, *self._processes) if not service.running]
        for service in missing:
            service.require_ports()
        try:
            _start_together(self._servers)
            self._init()
            _start_together(self._processes)
        except BaseException:
            for service in reversed(missing):
                service.stop()
            raise

    def down(self) -> None:
        """Stop everything, consumers first so that they can commit. The data stays."""
        for service in reversed((*self._servers, *self._processes)):
            if service.running:
                service.stop()
                print(f"Stopped {service.name}", file=sys.stderr)

    def _stage(self, name: str, port: int, arguments: Sequence[str]) -> Process:
        return Process(self._folder / name, port, arguments, {**self._env, "MEMSLUICE_METRICS_PORT": str(port)})

    def _init(self) -> None:
        done = subprocess.run([MEMSLUICE, "init"], env=self._env, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise LaunchError(f"`memsluice init` failed:\n{done.stdout}{done.stderr}")


def _start_together(services: Sequence[Service]) -> None:
    for service in services:
        service.start(wait=False)
    for service in services:
        service.wait_ready()
        print(f"Ready: {service.name:<11} {service.url}", file=sys.stderr)
