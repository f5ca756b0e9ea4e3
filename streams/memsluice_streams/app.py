"""Runs the critic stage on Faust, configured so that no message is lost.

Faust's defaults commit past a message whose processing raised. What holds is: raw bytes, `noack_take`,
one agent, acks last and in order, and ending the process rather than letting an exception leave the agent.
"""

import asyncio
import tempfile
from datetime import UTC, datetime
from typing import Any

import faust

from memsluice.ingest.kafka.connection import tls_context
from memsluice.settings import Settings
from memsluice_workers.inbox import Delivery
from memsluice_workers.stage import StreamStage

_BATCH_WAIT_SECONDS = 0.05


def build_app(settings: Settings, folder: str) -> faust.App:
    return faust.App(
        settings.topics.group("critic"),
        broker=[f"kafka://{broker.strip()}" for broker in settings.kafka_bootstrap.split(",")],
        broker_credentials=_credentials(settings),
        key_serializer="raw",
        value_serializer="raw",
        datadir=folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        consumer_auto_offset_reset="earliest",
        consumer_metadata_max_age_ms=30_000,
        broker_commit_interval=1.0,
        broker_session_timeout=settings.kafka_session_seconds,
        broker_heartbeat_interval=min(1.0, settings.kafka_session_seconds / 3),
        broker_request_timeout=max(90.0, settings.kafka_session_seconds),
        broker_max_poll_records=settings.batch_size,
        stream_buffer_maxsize=2 * settings.batch_size,
        # There are no tables to recover, and none of this app's messages go through Faust's producer.
        stream_recovery_delay=0,
        table_standby_replicas=0,
    )


def _credentials(settings: Settings) -> Any:
    context = tls_context(settings)
    if settings.kafka_security_protocol.startswith("SASL") and settings.kafka_sasl_password:
        return faust.SASLCredentials(
            username=settings.kafka_sasl_username,
            password=settings.kafka_sasl_password.get_secret_value(),
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=context,
        )
    return context


async def consume(stage: StreamStage[Any]) -> None:
    with tempfile.TemporaryDirectory(prefix="memsluice-critic-") as folder:
        app = build_app(stage.settings, folder)
        in_batch = asyncio.Lock()
        failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        async def critic(stream: Any) -> None:
            async for events in stream.noack_take(stage.settings.batch_size, within=_BATCH_WAIT_SECONDS):
                try:
                    async with in_batch:
                        await asyncio.to_thread(stage.handle, [_delivery(event.message) for event in events])
                        for event in events:
                            await stream.ack(event)
                except Exception as error:  # noqa: BLE001
                    failed.set_exception(error)
                    await asyncio.Event().wait()

        async def assigned(sender: Any, partitions: Any, **_: Any) -> None:
            stage.assigned({each.partition for each in partitions})

        app.agent(app.topic(stage.settings.topics.turns), name="critic", concurrency=1)(critic)
        app.on_partitions_assigned.connect(assigned)
        await app.start()
        while not stage.stopping.is_set():
            if (await asyncio.wait([failed], timeout=0.2))[0]:
                failed.result()
            if app.crashed or app.should_stop:
                raise app.crash_reason or RuntimeError("Faust stopped")
        # Holding the lock keeps a further batch from starting.
        await in_batch.acquire()
        await app.commit(None)
        app.consumer.stop_flow()
        await app.consumer.stop()


def _delivery(message: Any) -> Delivery:
    appended_at = datetime.fromtimestamp(message.timestamp, UTC)
    headers = dict(message.headers or ())
    return Delivery(message.topic, message.partition, message.offset, message.key, message.value, appended_at, headers)
