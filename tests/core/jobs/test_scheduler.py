import threading
from collections import Counter

from memsluice.domain.identity import Subject
from memsluice.errors import Misconfigured, Unavailable
from memsluice.jobs.scheduler import Scheduler
from support import eventually

ANA, BEN = Subject("t", "ana"), Subject("t", "ben")


def test_a_slow_subject_holds_up_no_other_and_never_runs_twice_at_once():
    release, runs = threading.Event(), Counter()

    def work(subject):
        runs[subject] += 1
        if subject == ANA:
            release.wait(60)

    scheduler = Scheduler("extract", work, threads=3)
    scheduler.wake(ANA)
    eventually(lambda: runs[ANA])
    for subject in (ANA, ANA, BEN):
        scheduler.wake(subject)
    eventually(lambda: runs[BEN])
    assert runs[ANA] == 1
    release.set()
    eventually(lambda: runs[ANA] == 2)
    scheduler.stop(5)
    assert runs[ANA] == 2


def test_an_outage_is_shown_and_retried_until_it_ends():
    down, done = threading.Event(), []
    down.set()

    def work(subject):
        if down.is_set():
            raise Unavailable("the endpoint is down")
        done.append(subject)

    scheduler = Scheduler("extract", work, threads=1)
    scheduler.wake(ANA)
    assert eventually(lambda: scheduler.outage) == "the endpoint is down"
    down.clear()
    eventually(lambda: done and not scheduler.outage)
    scheduler.stop(5)
    assert done == [ANA] and scheduler.error is None


def test_any_other_failure_is_kept_for_the_process_to_stop_on():
    def work(subject):
        raise Misconfigured("another encoder")

    scheduler = Scheduler("evolve", work, threads=1)
    scheduler.wake(ANA)
    assert isinstance(eventually(lambda: scheduler.error), Misconfigured)
    scheduler.stop(5)
