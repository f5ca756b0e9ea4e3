"""Publish turns straight to Kafka with confluent-kafka. It imports nothing from memsluice.

python examples/publish.py
"""

import json
import os
import sys

from confluent_kafka import Producer

topic = os.environ.get("MEMSLUICE_NAMESPACE", "memsluice") + ".turns"
tenant = os.environ.get("MEMSLUICE_TENANT", "default")

producer = Producer(
    {
        "bootstrap.servers": os.environ.get("MEMSLUICE_KAFKA_BOOTSTRAP", "127.0.0.1:9092"),
        # librdkafka's default would put a key on another partition than Java's client and memsluice's do.
        "partitioner": "murmur2_random",
        # Retries then keep their order, and every in-sync replica acknowledges.
        "enable.idempotence": True,
    }
)

# An id is required: use your own message's, so that sending it twice stores it once.
turns = [
    {"id": "msg-1", "user_id": "ana", "session_id": "chat-1", "role": "assistant", "text": "Any allergies?"},
    {"id": "msg-2", "user_id": "ana", "session_id": "chat-1", "role": "user", "text": "I'm allergic to sesame."},
]

outcomes = []
for turn in turns:
    producer.produce(
        topic,
        key=f"{tenant}/{turn['user_id']}",  # one key a user keeps their turns in order
        value=json.dumps({"tenant": tenant, **turn}),
        on_delivery=lambda error, message: outcomes.append(error),
    )

undelivered = producer.flush(30)
if errors := [error for error in outcomes if error]:
    sys.exit(f"Kafka refused a turn: {errors[0].str()}")
if undelivered:
    sys.exit(f"Kafka did not acknowledge {undelivered} turns; it is safe to send them again")
print(f"published {len(turns)} turns to {topic}")
