import pytest

from memsluice.errors import BadModelOutput, Misconfigured, Unavailable
from memsluice.jobs.poison import CRASH_CEILING, TRIES, LocalAttempts, PoisonHandler
from memsluice.settings import Settings
from memsluice.stores.redis import RedisAttempts


class Killed(BaseException):
    """Stands for the process dying: nothing after it runs."""


class Bench:
    def __init__(self, fault):
        self.attempts, self.fault = LocalAttempts(), fault
        self.done, self.aside, self.calls = set(), {}, 0

    def process(self, items):
        self.calls += 1
        self.fault(items)
        self.done.update(items)

    def run(self, *items):
        def set_aside(failed, cause):
            self.aside.update(dict.fromkeys(failed, cause))

        PoisonHandler("construct", self.attempts).run({item: item for item in items}, self.process, set_aside)


def raising(error, on="bad"):
    def fault(items):
        if on in items:
            raise error

    return fault


def test_a_crashing_item_is_set_aside_alone_and_its_text_is_not_quoted():
    bench = Bench(raising(KeyError("private words")))
    bench.run("a", "bad", "b")
    assert bench.done == {"a", "b"}
    assert list(bench.aside) == ["bad"] and "KeyError" in bench.aside["bad"] and "private" not in bench.aside["bad"]


def test_an_item_that_kills_the_process_is_set_aside_after_a_few_restarts():
    bench = Bench(raising(Killed()))
    for _ in range(TRIES):
        with pytest.raises(Killed):
            bench.run("a", "bad", "b")
    bench.run("a", "bad", "b")
    assert bench.done == {"a", "b"} and list(bench.aside) == ["bad"]


def test_an_outage_of_any_length_sets_nothing_aside():
    bench = Bench(raising(Unavailable("down")))
    for _ in range(3 * TRIES):
        with pytest.raises(Unavailable):
            bench.run("a", "bad")
    bench.fault = lambda items: None
    bench.run("a", "bad")
    assert bench.done == {"a", "bad"} and not bench.aside


def test_unusable_model_output_is_not_retried_item_by_item():
    bench = Bench(raising(BadModelOutput("cut off")))
    bench.run("a", "bad")
    assert (bench.calls, bench.aside) == (1, {"a": "cut off", "bad": "cut off"})


def test_a_broken_worker_stops_instead_of_dead_lettering_the_topic():
    bench = Bench(lambda items: 1 / 0)
    with pytest.raises(Misconfigured, match="in a row"):
        bench.run(*map(str, range(100)))
    assert len(bench.aside) == CRASH_CEILING


def test_counts_that_apply_but_time_out_blame_no_message(addresses, tenant, monkeypatch):
    attempts = RedisAttempts(Settings(redis_url=addresses["redis_url"], namespace=tenant), "construct")
    handler, done, start = PoisonHandler("construct", attempts), [], attempts.start

    def timing_out(names, process):
        start(names, process)
        raise Unavailable("Redis: timeout")

    monkeypatch.setattr(attempts, "start", timing_out)
    for _ in range(3 * TRIES):
        with pytest.raises(Unavailable):
            handler.run({"a": "a", "b": "b"}, done.append, pytest.fail)
    monkeypatch.undo()
    handler.run({"a": "a", "b": "b"}, done.append, pytest.fail)
    assert done == [["a", "b"]]
