from contextlib import suppress

import pytest

from memsluice import InvalidInput, Memory, NotFound, Unavailable
from memsluice.domain.identity import Subject
from memsluice.engine.inline import InlinePipeline
from memsluice.engine.operations import Engine
from memsluice.jobs.dead_letters import ID_TAKEN, letter_for
from memsluice.sdk.memory import BaseMemory
from memsluice.stores.index import scan
from memsluice.stores.markers import Marker
from memsluice.support.clock import now
from memsluice_schemas.api import TenantOrUser
from support import arrival, everything, said, store, texts

CELLO = [said("I play the cello in a Baroque quartet.", 0), said("I practise the cello every morning.", 1)]


def test_a_forgotten_user_is_gone_and_no_resend_or_import_brings_them_back(memory):
    turns = [said("I keep a tortoise.", 0), said("brb, kettle", 1), said("Try dandelions.", 2, role="assistant")]
    memory.remember(turns, "ana")
    memory.remember(turns[0], "ben")
    backup, bens = list(memory.export("ana")), everything(memory, "ben")

    erased = memory.forget("ana")
    assert (erased.turns, erased.memories) == (3, 1)
    assert {each.status for each in memory.remember(turns, "ana")} == {"erased"}
    assert memory.restore(backup).erased == 3
    assert not any(word in everything(memory, "ana") for word in ("tortoise", "kettle", "dandelions"))
    assert memory.recall("kettle tortoise", "ana").items == ()
    assert memory.users() == ["ben"] and everything(memory, "ben") == bens

    assert memory.remember("I play the oboe.", "ana")[0].status == "stored"
    assert texts(memory.memories("ana")) == ["I play the oboe."]


def test_lifting_an_erasure_lets_a_backup_in_again(memory):
    memory.remember(said("I keep a tortoise."), "ana")
    backup = list(memory.export("ana"))
    memory.forget("ana")
    assert memory.backend.lift_erasure(TenantOrUser(user_id="ana")).turns == 1
    assert memory.restore(backup).imported == 1
    assert texts(memory.memories("ana")) == ["I keep a tortoise."]


def test_forgetting_a_dialogue_leaves_the_others_with_their_own_history(memory):
    memory.remember([said("My parking bay is C14.", 0), said("I own a green kayak.", 6)], "ana", session_id="kept")
    gone = [said("My parking bay is now F2.", 3), said("I own a green kayak.", 4), CELLO[0]]
    memory.remember(gone, "ana", session_id="gone")
    memory.remember(CELLO[1], "ana", session_id="kept")
    assert (
        "Baroque"
        in " ".join(word for each in memory.memories("ana", session_id="kept") for word in each.context).title()
    )

    assert memory.forget("ana", session_id="gone").turns == 3
    memory.consolidate("ana")
    assert texts(memory.memories("ana")) == ["I own a green kayak.", CELLO[1]["text"], "My parking bay is C14."]
    assert not any(word in everything(memory).lower() for word in ("now f2", "baroque"))


def test_forgetting_a_tenant_erases_every_user(memory):
    for user_id in ("ana", "ben"):
        memory.remember("I keep a tortoise.", user_id)
    assert memory.backend.forget_tenant().turns == 2
    assert memory.users() == [] and "tortoise" not in everything(memory)


def test_a_deleted_memory_leaves_no_words_in_its_turns_or_its_neighbours(memory):
    turns = [
        said("I play the cello in a Baroque quartet. I am allergic to walnuts.", 0, id="a"),
        CELLO[1],
        said(CELLO[0]["text"], 2, id="b"),
    ]
    memory.remember(turns, "ana")
    backup = list(memory.export())
    (quartet,) = (each for each in memory.memories("ana") if "quartet" in each.text)

    assert memory.delete(quartet.id, "ana").memories == 2
    memory.remember(turns, "ana")
    memory.restore(backup)
    assert "baroque" not in everything(memory).lower()
    assert "quartet" not in memory.recall("Baroque quartet", "ana").context
    assert "walnuts" in memory.recall("What am I allergic to?", "ana").items[0].text
    with pytest.raises(NotFound):
        memory.get(quartet.id, "ana")


def test_an_edited_memory_keeps_its_id_and_loses_its_old_words(memory):
    memory.remember(CELLO, "ana")
    quartet = memory.memories("ana")[-1]
    edited = memory.edit(quartet.id, "I sing in a gospel choir.", "ana")
    memory.consolidate("ana")
    assert (edited.id, edited.text, edited.edited) == (quartet.id, "I sing in a gospel choir.", True)
    assert "baroque" not in everything(memory).lower()
    assert "gospel choir" in memory.recall("Where do I sing?", "ana").items[0].text
    with pytest.raises(InvalidInput, match="blank"):
        memory.edit(quartet.id, " ", "ana")


def test_deleting_a_wrong_correction_restores_the_fact_it_replaced(memory):
    memory.remember([said("My parking bay is C14.", 0), said("My parking bay is now F2.", 1)], "ana")
    memory.delete(memory.memories("ana")[0].id, "ana")
    memory.consolidate("ana")
    assert texts(memory.memories("ana")) == ["My parking bay is C14."]


@pytest.fixture
def direct(runtime, tenant):
    return BaseMemory(Engine(runtime, InlinePipeline(runtime), tenant))


def test_a_memory_deleted_while_its_evolution_is_pending_stays_gone(runtime, direct, tenant):
    store(runtime, [arrival(tenant, "ana", turn) for turn in CELLO])
    subject = Subject(tenant, "ana")
    pending = list(scan(runtime.index, subject))
    direct.delete(pending[0].records[0].id, "ana")
    runtime.consolidator._evolver.evolve(pending)
    assert "baroque" not in everything(direct).lower()


def test_a_memory_deleted_in_the_middle_of_evolution_lends_nothing(runtime, direct, tenant, monkeypatch):
    subject = Subject(tenant, "ana")
    for turn in CELLO:
        runtime.consolidator.evolve(subject, consolidate=True)
        store(runtime, [arrival(tenant, "ana", turn)])
    doomed, write = [next(scan(runtime.index, subject)).records[0].id], runtime.index.write

    def deleting_first(entries):
        if doomed and entries:
            direct.delete(doomed.pop(), "ana")
        return write(entries)

    monkeypatch.setattr(runtime.index, "write", deleting_first)
    runtime.consolidator.evolve(subject, consolidate=True)
    assert not doomed and "baroque" not in everything(direct).lower()


@pytest.mark.parametrize("moment", ["before the critic", "before construction", "during the write"])
def test_a_turn_in_flight_is_erased_with_its_user(runtime, direct, tenant, monkeypatch, moment):
    turn, write = said("I keep a tortoise."), runtime.index.write
    in_flight = [arrival(tenant, "ana", turn)]
    if moment == "before the critic":
        direct.forget("ana")
    jobs = runtime.critic.route(in_flight)
    if moment == "before construction":
        direct.forget("ana")

    def erasing_first(entries):
        if moment == "during the write" and entries:
            monkeypatch.undo()
            runtime.eraser.forget(tenant, Marker(user_id="ana", erased_at=now()))
        return write(entries)

    monkeypatch.setattr(runtime.index, "write", erasing_first)
    runtime.constructor.store(jobs)
    assert "tortoise" not in everything(direct)
    assert runtime.states.load({Subject(tenant, "ana"): ["none"]})[0].state is None
    assert direct.receipts([turn["id"]], "ana")[0].status == "erased"


@pytest.mark.parametrize("how", ["forget", "delete"])
def test_erased_text_is_gone_from_the_embedded_stores_files(tmp_path, how):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.glob("store/*")).lower()

    with Memory(tmp_path / "store") as memory:
        for number in range(30):
            memory.remember(said(f"I cycled {number} km today.", number), "ben")
        memory.remember(
            [said("I play the xylophone in a Zydeco band.", 0), said("I practise the xylophone daily.", 1)], "ana"
        )
        assert b"zydeco" in on_disk()
        if how == "forget":
            memory.forget("ana")
        else:
            memory.delete(memory.memories("ana")[-1].id, "ana")
        assert b"zydeco" not in on_disk()
        assert len(memory.turns("ben")) == 30


def test_retention_erases_old_turns_only_when_it_is_set(runtime, direct, tenant):
    store(
        runtime,
        [
            arrival(tenant, "ana", turn)
            for turn in (said("I keep a tortoise."), {"id": "new", "text": "I play the oboe."})
        ],
    )

    def sweep():
        evolution = runtime.evolution_schedule()
        evolution.sweep(lambda subject: subject.tenant == tenant)
        evolution.scheduler.stop(30)
        return texts(direct.turns("ana"))

    assert sweep() == ["I keep a tortoise.", "I play the oboe."]
    runtime.settings = runtime.settings.model_copy(update={"retention_days": 30})
    assert sweep() == ["I play the oboe."]


def test_a_deleted_memory_is_not_quoted_by_the_message_that_continued_it(memory):
    memory.remember([said("i sing in a baroque choir", 0), said("with my sister on fridays", 0.0005)], "ana")
    joined, first = memory.memories("ana", status="any")
    assert "baroque" in joined.text
    memory.delete(first.id, "ana")
    assert "baroque" not in everything(memory) and "sister" in everything(memory)


def test_a_deleted_memory_takes_back_the_name_that_it_lent_to_a_pronoun(memory):
    memory.remember(said("I moved to Zorbexville. I work there as a nurse."), "ana")
    moved, nurse = sorted(memory.memories("ana"), key=lambda each: each.text)
    assert "Zorbexville" in nurse.text
    memory.delete(moved.id, "ana")
    assert "zorbexville" not in everything(memory).lower()
    assert memory.get(nurse.id, "ana").text == "I work somewhere as a nurse."


def test_one_turn_can_be_forgotten_even_before_it_arrives(memory):
    reply, late = said("You mentioned your lupus.", 1, role="assistant"), said("My lupus flared up.", 2)
    memory.remember([CELLO[0], reply], "ana")
    assert [memory.forget("ana", turn_id=turn["id"]).turns for turn in (reply, late)] == [1, 0]
    assert [each.status for each in memory.remember([CELLO[0], reply, late], "ana")] == ["stored", "erased", "erased"]
    assert "lupus" not in everything(memory)


def test_forgetting_a_dialogue_spares_another_dialogues_turn_with_the_same_id(runtime, direct, tenant):
    store(runtime, [arrival(tenant, "ana", said("I keep a tortoise.", id="1", session_id="kept"))])
    clash = arrival(tenant, "ana", said("I play the oboe.", id="1", session_id="gone"))
    runtime.dead_letters.keep(letter_for(clash, "construct", ID_TAKEN, "a topic"))
    direct.forget("ana", session_id="gone")
    store(runtime, [clash])
    assert texts(direct.turns("ana")) == ["I keep a tortoise."] and "oboe" not in everything(direct)


@pytest.mark.parametrize("how", ["delete", "tenant"])
def test_an_erasure_that_fails_half_way_is_finished_by_repeating_it(runtime, direct, tenant, monkeypatch, how):
    def down(subject):
        raise Unavailable("Redis is down")

    store(runtime, [arrival(tenant, "ana", CELLO[0])])
    (quartet,) = direct.memories("ana")
    erase = direct.backend.forget_tenant if how == "tenant" else lambda: direct.delete(quartet.id, "ana")
    monkeypatch.setattr(runtime.states, "erase", down)
    with pytest.raises(Unavailable):
        erase()
    monkeypatch.undo()
    with suppress(NotFound):
        erase()
    assert runtime.states.load({Subject(tenant, "ana"): ["none"]})[0].state is None
