import pytest

from memsluice.domain.identity import Subject
from memsluice.stores.index import scan
from support import arrival, said, store

DIALOGUE = [said("My parking bay is C14.", 0), said("looks like rain", 1), said("I keep a tortoise.", 2)]


@pytest.fixture
def arrivals(tenant):
    return [arrival(tenant, "ana", turn) for turn in DIALOGUE]


def state_of(runtime, tenant):
    return runtime.states.load({Subject(tenant, "ana"): ["none"]})[0].state


def test_a_redelivery_gets_its_first_decision_and_changes_no_state(runtime, tenant, arrivals):
    jobs = runtime.critic.route(arrivals + arrivals[:1])
    before = state_of(runtime, tenant)
    again = runtime.critic.route(arrivals)
    assert len(jobs) == 3
    assert [(job.decision, job.sequence, job.before) for job in again] == [
        (job.decision, job.sequence, job.before) for job in jobs
    ]
    assert state_of(runtime, tenant) == before
    assert len(runtime.states.skipped(Subject(tenant, "ana"))) == 1


def test_a_stored_turn_is_not_sent_on_again(runtime, arrivals):
    store(runtime, arrivals)
    assert runtime.critic.route(arrivals) == []


def test_batching_does_not_change_a_decision(runtime, tenant, arrivals):
    together = runtime.critic.route(arrivals)
    singly = [job for turn in DIALOGUE for job in runtime.critic.route([arrival(tenant, "ben", turn)])]
    assert [job.decision for job in singly] == [job.decision for job in together]


def test_lost_state_is_rebuilt_from_the_index(runtime, tenant, arrivals):
    store(runtime, arrivals)
    runtime.states.erase(Subject(tenant, "ana"))
    (job,) = runtime.critic.route([arrival(tenant, "ana", said("My parking bay is now F2.", 3))])
    assert (job.decision.route, job.before[0]) == ("evolve", arrivals[-1].key)
    assert job.sequence > max(entry.sequence for entry in scan(runtime.index, Subject(tenant, "ana")))


def test_no_amount_of_noise_separates_two_kept_turns(runtime, tenant, arrivals):
    noise = [arrival(tenant, "ana", said("haha", 10 + number)) for number in range(9)]
    *_, last = runtime.critic.route([*arrivals, *noise, arrival(tenant, "ana", said("I play the oboe.", 30))])
    assert last.before == (noise[-1].key, noise[-2].key, arrivals[2].key, arrivals[0].key)


def test_skipped_turns_travel_without_vectors(runtime, arrivals):
    kept, skipped, _ = runtime.critic.route(arrivals)
    assert all(each.vector for each in kept.facts) and not any(each.vector for each in skipped.sentences)
