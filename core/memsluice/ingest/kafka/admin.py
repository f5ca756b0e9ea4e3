"""Topics, and where each consumer group stands on them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupCoordinatorNotAvailableError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from memsluice.errors import Misconfigured
from memsluice.ingest.kafka.connection import REQUEST_SECONDS, LoopThread, client_options
from memsluice.settings import Settings
from memsluice_schemas.fields import MAX_MESSAGE_BYTES
from memsluice_schemas.messages import Stage

_LONGEST_SEGMENT_MS = 6 * 3600 * 1000


@dataclass(frozen=True)
class Progress:
    """A group's place on one partition."""

    first: int
    committed: int
    end: int

    @property
    def lag(self) -> int:
        return self.end - max(self.first, self.committed)

    @property
    def expired(self) -> int:
        """Messages that retention deleted before the group read them."""
        return max(0, self.first - self.committed)


class Admin:
    """Each call opens its own connections, so none goes stale when a broker restarts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = client_options(settings) | {"request_timeout_ms": REQUEST_SECONDS * 1000}
        self._loop = LoopThread(settings)

    def create_topics(self) -> dict[str, str]:
        """Safe to repeat. Says for each topic what was done."""
        return self._loop.run(self._create_topics(), seconds=60)

    def delete_topics(self) -> None:
        self._loop.run(self._delete_topics(), seconds=60)

    def progress(self, *stages: Stage) -> dict[Stage, dict[int, Progress]]:
        return self._loop.run(self._progress(stages))

    def members(self, *stages: Stage) -> dict[Stage, int]:
        return self._loop.run(self._members(stages))

    def retention_seconds(self, stage: Stage) -> float:
        milliseconds = int(self._loop.run(self._config(self._settings.topics.consumed[stage]))["retention.ms"])
        return milliseconds / 1000 if milliseconds >= 0 else float("inf")

    def close(self) -> None:
        self._loop.stop()

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[AIOKafkaAdminClient]:
        client = AIOKafkaAdminClient(**self._options)
        try:
            await client.start()
            yield client
        finally:
            await client.close()

    async def _create_topics(self) -> dict[str, str]:
        settings, retention_ms = self._settings, int(self._settings.topic_retention_hours * 3_600_000)
        async with self._client() as client:
            replicas = min(3, len((await client.describe_cluster())["brokers"]))
            config = {
                "retention.ms": str(retention_ms),
                # Only a closed segment is deleted, so this bounds how long past retention a message can stay.
                "segment.ms": str(min(retention_ms, _LONGEST_SEGMENT_MS)),
                "min.insync.replicas": "2" if replicas == 3 else "1",
                "max.message.bytes": str(MAX_MESSAGE_BYTES),
                # An erasure's cut-off is compared with this time, so no producer may set it.
                "message.timestamp.type": "LogAppendTime",
            }
            topics = [
                NewTopic(name, settings.partitions, replicas, topic_configs=config) for name in settings.topics.all
            ]
            answer = await client.create_topics(topics)
        outcomes = {}
        for name, code, *reason in answer.topic_errors:
            if code and for_code(code) is not TopicAlreadyExistsError:
                raise Misconfigured(f"Kafka refused to create {name}: {reason[0] if reason else for_code(code)}")
            if code:
                await self._require_fit(name)
            outcomes[name] = "exists" if code else f"created: {settings.partitions} partitions, {replicas} replicas"
        return outcomes

    async def _delete_topics(self) -> None:
        async with self._client() as client:
            await client.delete_topics(self._settings.topics.all)

    async def _progress(self, stages: tuple[Stage, ...]) -> dict[Stage, dict[int, Progress]]:
        topics = self._settings.topics
        found: dict[Stage, dict[int, Progress]] = {}
        consumer = AIOKafkaConsumer(**self._options, enable_auto_commit=False)
        try:
            await consumer.start()
            async with self._client() as client:
                for stage in stages:
                    (topic,) = await client.describe_topics([topics.consumed[stage]])
                    if topic["error_code"]:
                        raise UnknownTopicOrPartitionError
                    partitions = [TopicPartition(topic["topic"], each["partition"]) for each in topic["partitions"]]
                    # In this order, a group that is keeping up never seems to be behind the first offset.
                    first = await consumer.beginning_offsets(partitions)
                    committed = await client.list_consumer_group_offsets(topics.group(stage), partitions=partitions)
                    # While the coordinator loads, aiokafka drops the error and answers with no offsets.
                    if len(committed) < len(partitions):
                        raise GroupCoordinatorNotAvailableError
                    end = await consumer.end_offsets(partitions)
                    found[stage] = {
                        each.partition: Progress(first[each], max(0, committed[each].offset), end[each])
                        for each in partitions
                    }
        finally:
            await consumer.stop()
        return found

    async def _members(self, stages: tuple[Stage, ...]) -> dict[Stage, int]:
        counts: dict[Stage, int] = {}
        async with self._client() as client:
            for stage in stages:
                (answer,) = await client.describe_consumer_groups([self._settings.topics.group(stage)])
                counts[stage] = len(answer.to_object()["groups"][0]["members"])
        return counts

    async def _config(self, topic: str) -> dict[str, str]:
        async with self._client() as client:
            (answer,) = await client.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        entries = answer.to_object()["resources"][0]["config_entries"]
        if not entries:
            raise UnknownTopicOrPartitionError
        return {entry["config_names"]: entry["config_value"] for entry in entries}

    async def _require_fit(self, topic: str) -> None:
        """A topic that someone else made must still take our largest message, and time it by the broker's clock."""
        config = await self._config(topic)
        if int(config["max.message.bytes"]) < MAX_MESSAGE_BYTES or config["message.timestamp.type"] != "LogAppendTime":
            raise Misconfigured(
                f"the topic {topic} exists, but needs max.message.bytes={MAX_MESSAGE_BYTES} and "
                "message.timestamp.type=LogAppendTime: set them with kafka-configs.sh"
            )
