"""The workers' consumer loop."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from memsluice.ingest.kafka.connection import client_options
from memsluice_workers.inbox import delivery_of
from memsluice_workers.stage import StreamStage

log = logging.getLogger(__name__)

_HANDOVER_SECONDS = 10


class _Rebalance(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, stage: StreamStage[Any], in_batch: asyncio.Lock) -> None:
        self._stage = stage
        self._in_batch = in_batch

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        # Committing the batch in hand first saves its new owner from repeating it. Repeating it would be harmless.
        with suppress(TimeoutError):
            async with asyncio.timeout(_HANDOVER_SECONDS), self._in_batch:
                pass
        self._stage.assigned(())

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._stage.assigned({each.partition for each in assigned})


async def consume(stage: StreamStage[Any]) -> None:
    settings, in_batch = stage.settings, asyncio.Lock()
    consumer = AIOKafkaConsumer(
        **client_options(settings),
        group_id=settings.topics.group(stage.name),
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        session_timeout_ms=int(settings.kafka_session_seconds * 1000),
        heartbeat_interval_ms=int(min(1.0, settings.kafka_session_seconds / 3) * 1000),
        rebalance_timeout_ms=3 * _HANDOVER_SECONDS * 1000,
        metadata_max_age_ms=30_000,
        fetch_max_bytes=8 * 2**20,
    )
    consumer.subscribe([settings.topics.consumed[stage.name]], listener=_Rebalance(stage, in_batch))
    await consumer.start()
    while not stage.stopping.is_set():
        (consumer.pause if stage.overloaded else consumer.resume)(*consumer.assignment())
        try:
            fetched = await consumer.getmany(timeout_ms=200, max_records=settings.batch_size)
            if fetched:
                async with in_batch:
                    await asyncio.to_thread(
                        stage.handle, [delivery_of(each) for batch in fetched.values() for each in batch]
                    )
                    await consumer.commit({partition: batch[-1].offset + 1 for partition, batch in fetched.items()})
        except KafkaError as error:
            # Typically an eviction. The partitions' new owner starts from the last commit.
            log.warning("not committed", extra={"stage": stage.name, "cause": type(error).__name__})
            await asyncio.sleep(0.2)
    await consumer.stop()
