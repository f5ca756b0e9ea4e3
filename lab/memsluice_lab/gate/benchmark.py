"""Whether the critic slows down as a subject's history grows, and how much Redis a subject takes."""

import random
import time
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

from memsluice.domain.arrivals import Arrival, arrive
from memsluice.domain.identity import Subject
from memsluice.engine.runtime import Runtime, embedded_runtime
from memsluice.errors import Misconfigured
from memsluice.settings import load_settings
from memsluice.support.clock import now
from memsluice_lab.reader.corpus import written_examples
from memsluice_schemas.fields import DEFAULT_TENANT
from memsluice_schemas.messages import TurnMessage

_BATCH = 250
_NEW_TURNS = 20
_TURNS_PER_DIALOGUE = 40


def measure(early: int, late: int, samples: int, redis_url: str | None = None) -> dict[str, Any]:
    """Two subjects, `early` and `late` turns old, take the same further turns in alternation, one to a batch.

    That way both meet the same texts and the same load on the machine. The index stays empty: the critic
    only looks a turn up in it by key.
    """
    with TemporaryDirectory() as folder:
        overrides = {"redis_url": redis_url} if redis_url else {}
        namespace = f"bench-{uuid.uuid4().hex[:8]}"
        settings = load_settings(data=folder, namespace=namespace, utility_judge="local", **overrides)
        with closing(embedded_runtime(settings)) as runtime:
            report = {"sqlite": _compare(runtime, early, late, samples)}
            if redis_url:
                report["redis"] = _on_redis(runtime, early, late, samples)
    return report


def _on_redis(runtime: Runtime, early: int, late: int, samples: int) -> dict[str, Any]:
    try:
        import redis

        from memsluice.stores.redis import RedisStateStore
    except ImportError:
        raise Misconfigured("measuring Redis needs its client: install memsluice[cluster]") from None

    url = runtime.settings.redis_url
    with closing(RedisStateStore(runtime.settings)) as states, closing(redis.Redis.from_url(url)) as client:
        keys = {name: states.keys(Subject(DEFAULT_TENANT, name)) for name in ("new", "early", "late")}
        on_redis = replace(runtime, states=states)
        # This comes first, so that an outage is reported by the store and not by the clean-up.
        on_redis.critic.route(_arrivals("new", 0, _texts()[:_NEW_TURNS]))
        try:
            report = _compare(on_redis, early, late, samples)
            ages = {"new": _NEW_TURNS, "early": early + samples, "late": late + samples}
            report["bytes_after_turns"] = {
                age: sum(client.memory_usage(key, samples=0) or 0 for key in keys[name]) for name, age in ages.items()
            }
            return report
        finally:
            client.delete(*(key for own in keys.values() for key in own))


def _compare(runtime: Runtime, early: int, late: int, samples: int) -> dict[str, Any]:
    texts = _texts()
    probes, past = texts[:samples], texts[samples:]
    ages = {"early": early, "late": late}
    for name, age in ages.items():
        history = _arrivals(name, 0, [past[at % len(past)] for at in range(age)])
        for start in range(0, age, _BATCH):
            runtime.critic.route(history[start : start + _BATCH])

    seconds: dict[str, list[float]] = {name: [] for name in ages}
    for at, text in enumerate(probes):
        for name in sorted(ages, reverse=at % 2 == 1):
            arrivals = _arrivals(name, ages[name] + at, [text])
            started = time.perf_counter()
            runtime.critic.route(arrivals)
            seconds[name].append(time.perf_counter() - started)
    return {
        "median_ms_after_turns": {age: round(1000 * median(seconds[name]), 2) for name, age in ages.items()},
        "ratio_of_medians": round(median(seconds["late"]) / median(seconds["early"]), 2),
        "ratio_of_means": round(mean(seconds["late"]) / mean(seconds["early"]), 2),
    }


def _texts() -> list[str]:
    texts = [example.text for example in written_examples()]
    random.Random(0).shuffle(texts)
    return texts


def _arrivals(user_id: str, first: int, texts: Sequence[str]) -> list[Arrival]:
    turns = (
        TurnMessage(user_id=user_id, id=str(at), session_id=str(at // _TURNS_PER_DIALOGUE), text=text)
        for at, text in enumerate(texts, start=first)
    )
    return [arrive(turn, now(), mask_secrets=True) for turn in turns]
