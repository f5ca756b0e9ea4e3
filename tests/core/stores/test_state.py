"""One contract for both stores of critic state."""

import pytest

from memsluice.errors import WriteConflict
from memsluice.gate.state import MAX_DECISIONS, MAX_NOTES, MAX_SHADOW_TURNS, GateState, Note
from memsluice.identity import Subject
from memsluice.stores.state import Routed, ShadowTurn
from memsluice_schemas.turns import Decision

ROUTED = Routed(decision=Decision(route="skip"), sequence=1, before=())


@pytest.fixture
def ana(tenant):
    return Subject(tenant, "ana")


def check_out(states, subject, *deliveries):
    (checkout,) = states.load({subject: deliveries or ["none"]})
    checkout.state = checkout.state or GateState()
    return checkout


def test_every_list_keeps_only_its_latest(runtime, ana):
    for batch in range(3):
        checkout = check_out(runtime.states, ana)
        for number in range(batch * 400, batch * 400 + 400):
            checkout.state.add_note(Note(text=str(number), vector=b"\x01"))
            checkout.new_shadow.append(ShadowTurn(key=str(number), vector=b"\xff"))
            checkout.newly_routed[str(number)] = ROUTED
        runtime.states.commit([checkout])

    oldest_kept = str(1200 - MAX_DECISIONS)
    checkout = check_out(runtime.states, ana, str(1199 - MAX_DECISIONS), oldest_kept)
    assert [int(note.text) for note in checkout.state.notes] == list(range(1200 - MAX_NOTES, 1200))
    assert [int(turn.key) for turn in runtime.states.shadow(ana)] == list(range(1200 - MAX_SHADOW_TURNS, 1200))
    assert checkout.routed == {oldest_kept: ROUTED}


def test_an_evicted_critic_cannot_commit_over_its_successor(runtime, ana):
    evicted, successor = check_out(runtime.states, ana), check_out(runtime.states, ana)
    successor.state.summary.sequence = 7
    runtime.states.commit([successor])
    evicted.newly_routed["late"] = ROUTED
    with pytest.raises(WriteConflict):
        runtime.states.commit([evicted])
    latest = check_out(runtime.states, ana, "late")
    assert (latest.state.summary.sequence, latest.routed) == (7, {})


def test_erasing_drops_everything_and_fails_a_commit_in_flight(runtime, ana):
    first = check_out(runtime.states, ana)
    first.new_shadow.append(ShadowTurn(key="k", vector=b"\x01"))
    runtime.states.commit([first])
    in_flight = check_out(runtime.states, ana)
    runtime.states.erase(ana)
    with pytest.raises(WriteConflict):
        runtime.states.commit([in_flight])
    assert runtime.states.load({ana: ["k"]})[0].state is None
    assert runtime.states.shadow(ana) == []


@pytest.mark.parametrize("engine_name", ["cluster"])
def test_every_redis_key_expires(runtime, ana):
    import redis

    checkout = check_out(runtime.states, ana)
    checkout.state.add_note(Note(text="a", vector=b"\x01"))
    checkout.new_shadow.append(ShadowTurn(key="k", vector=b"\x01"))
    checkout.newly_routed["k"] = ROUTED
    runtime.states.commit([checkout])
    client, retention = redis.Redis.from_url(runtime.settings.redis_url), runtime.settings.topic_retention_hours * 3600
    assert all(retention < client.ttl(key) <= retention + 3600 for key in runtime.states.keys(ana))
