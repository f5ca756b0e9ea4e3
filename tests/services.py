"""Kafka, Redis and OpenSearch of our own, to stop and start at will."""

import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import launcher


@dataclass
class Services:
    kafka: launcher.Kafka
    redis: launcher.Redis
    opensearch: launcher.OpenSearch

    @property
    def settings(self):
        return {"kafka_bootstrap": self.kafka.url, "redis_url": self.redis.url, "opensearch_url": self.opensearch.url}


@contextmanager
def running_services(folder):
    kafka, opensearch = launcher.Kafka(folder / "kafka"), launcher.OpenSearch(folder / "opensearch")
    redis = launcher.Redis(folder / "redis", password="redis-" + uuid.uuid4().hex)
    with ExitStack() as stack:
        for service in (opensearch, kafka, redis):
            stack.callback(service.discard)
            service.start(wait=False)
        for service in (opensearch, kafka, redis):
            service.wait_ready()
        yield Services(kafka, redis, opensearch)
