"""Erased words are left nowhere: not in a record that borrowed them, a reply, a hash, a cache or a resend."""

import gc
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice import Memory
from memsluice.domain.identity import Subject
from memsluice.domain.resends import content_hash
from memsluice.recall.passages import AnalysedTurn
from memsluice.support.clock import now
from support import arrival, day, everything, said, store, texts

MINUTE = 1 / 1440


def dialogue(*lines):
    """A line that starts with "A:" is the assistant's."""
    return [
        said(line.removeprefix("A: "), at * MINUTE, id=str(at), role="assistant" if line.startswith("A:") else "user")
        for at, line in enumerate(lines)
    ]


def find(memory, word):
    return next(each for each in reversed(memory.memories("ana", status="any")) if word in each.text)


def test_a_forgotten_turn_takes_its_words_out_of_the_message_that_continued_it(memory):
    memory.remember(dialogue("I was diagnosed with hepatitis", "and started treatment in March"), "ana")
    memory.forget("ana", turn_id="0")
    assert "hepatit" not in everything(memory) + memory.recall("hepatitis treatment", "ana").context
    assert "treatment in March" in memory.memories("ana")[0].text


def test_a_deletion_takes_the_restatement_in_the_reply_and_leaves_the_rest(memory):
    memory.remember(
        dialogue("I am allergic to penicillin.", "A: Noted, you are allergic to penicillin. Rest well."), "ana"
    )
    assert memory.delete(find(memory, "penicillin").id, "ana").replies == ("1",)
    assert "penicillin" not in everything(memory) + memory.recall("What did you say about penicillin?", "ana").context
    assert memory.turns("ana")[0].text == "[removed] Rest well."


def test_a_preview_tells_what_a_deletion_then_does_and_changes_nothing(memory):
    memory.remember(dialogue("I have a dog called Bruno.", "He is allergic to chicken."), "ana")
    before, dog = everything(memory), find(memory, "called Bruno")
    preview = memory.delete(dog.id, "ana", preview=True)
    assert everything(memory) == before
    assert texts(preview.reworded) == ["Someone is allergic to chicken."]
    assert memory.delete(dog.id, "ana") == preview
    assert texts(memory.memories("ana")) == ["Someone is allergic to chicken."]


def test_deleting_a_correction_says_which_fact_is_current_again(memory):
    memory.remember([said("My parking bay is C14.", 0), said("My parking bay is now F2.", 1)], "ana")
    assert texts(memory.delete(find(memory, "F2").id, "ana").revived) == ["My parking bay is C14."]


def test_an_export_holds_no_hash_of_deleted_words(memory):
    memory.remember(said("I have lupus.", id="a"), "ana")
    memory.delete(find(memory, "lupus").id, "ana")
    assert content_hash("user", "I have lupus.") not in everything(memory)
    assert memory.remember(said("I have lupus.", id="a"), "ana")[0].status == "stored"
    assert "lupus" not in everything(memory)


def test_forget_erases_what_is_stored_whatever_the_clock_says(tmp_path):
    with Memory(tmp_path) as memory:
        runtime = memory.backend.runtime
        store(runtime, [arrival("default", "ana", said("I keep a tortoise."), now() + timedelta(hours=1))])
        assert memory.forget("ana").turns == 1
        assert "tortoise" not in everything(memory)


HISTORY = ["hello", "Hi!", "I have lupus.", "I see.", "I keep a tortoise.", "Lovely."]
MESSAGES = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(HISTORY)]


@pytest.mark.parametrize("trimmed", [1, 2, 4])
def test_a_forgotten_history_stays_forgotten_when_it_is_resent_without_its_start(memory, trimmed):
    memory.remember(MESSAGES, "ana")
    memory.forget("ana")
    receipts = memory.remember([*MESSAGES[trimmed:], {"role": "user", "content": "I play the oboe."}], "ana")
    assert [each.status for each in receipts] == ["erased"] * (6 - trimmed) + ["stored"]
    assert texts(memory.turns("ana")) == ["I play the oboe."]


def test_a_deleted_memory_stays_deleted_when_its_history_is_resent_without_its_start(memory):
    memory.remember(MESSAGES, "ana")
    memory.delete(find(memory, "lupus").id, "ana")
    memory.remember(MESSAGES[1:], "ana")
    assert "lupus" not in everything(memory)
    assert memory.remember("I have lupus.", "ana")[0].status == "stored"


def test_recall_keeps_no_copy_of_what_was_erased(tmp_path):
    with Memory(tmp_path) as memory:
        memory.remember("I play the zither.", "ana")
        assert "zither" in memory.recall("What do I play?", "ana").context
        memory.forget("ana")
        gc.collect()
        assert not [one for one in gc.get_objects() if type(one) is AnalysedTurn and "zither" in one.entry.text]


def test_a_turn_erased_while_the_next_is_constructed_lends_it_nothing(tmp_path, monkeypatch):
    first, second = dialogue("My neighbour Ingrid came over.", "She is learning the harp.")
    with Memory(tmp_path) as memory:
        memory.remember(first, "ana")
        index = memory.backend.runtime.index
        write = index.write

        def erasing_first(entries):
            if any(entry.id == "1" for entry in entries):
                monkeypatch.undo()
                memory.forget("ana", turn_id="0")
            return write(entries)

        monkeypatch.setattr(index, "write", erasing_first)
        memory.remember(second, "ana")
        assert "ingrid" not in everything(memory).lower() and "harp" in memory.memories("ana")[0].text


NAMES = ("Ingrid", "Marta", "Sabine", "Noor", "Greta", "Yolanda")
SCENES = (
    ("My neighbour {} came over.", "She is learning the harp.", "She also keeps bees."),
    ("I have a cat called {}.", "A: {} is a fine name. Is she well?", "She is allergic to chicken."),
    ("i share an office with {}", "and with two interns"),
    ("A: Do you still see {} every week?", "yes"),
    ("My dentist is called {}. She works on Fridays.", "A: Noted: {}."),
)
ERASURES = st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["delete", "edit", "forget"])), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("retraction")) as memory:
        yield memory


@settings(max_examples=40)
@given(st.lists(st.sampled_from(SCENES), min_size=1, max_size=4), ERASURES, st.booleans(), st.uuids())
def test_no_erased_word_survives_anywhere(shared_store, scenes, erasures, expire, user_id):
    memory, user_id, runtime = shared_store, f"{user_id}-{now()}", shared_store.backend.runtime
    turns = dialogue(*(line.format(name) for scene, name in zip(scenes, NAMES, strict=False) for line in scene))
    memory.remember(turns, user_id)
    erased = set()
    for number, how in erasures:
        name = NAMES[number % len(scenes)]
        source = next(turn for turn in turns if name in turn["text"])
        stating = [one for one in memory.memories(user_id, status="any") if one.source_ids[0] == source["id"]]
        stating = [one for one in stating if name in one.text and "Fridays" not in one.text]
        if how == "forget" or not stating:
            memory.forget(user_id, turn_id=source["id"])
        elif how == "delete":
            memory.delete(stating[0].id, user_id)
        else:
            memory.edit(stating[0].id, "I like tea.", user_id)
        erased.add(name)
    if expire:
        runtime.eraser.expire([Subject("default", user_id)], day(MINUTE / 2))
        erased.add(NAMES[0])

    (state,) = runtime.states.load({Subject("default", user_id): ["none"]})
    recalled = memory.recall(" ".join(NAMES), user_id).context
    kept = (everything(memory, user_id) + recalled + repr(state.state)).lower()
    assert [name for name in erased if name.lower()[:5] in kept] == []
