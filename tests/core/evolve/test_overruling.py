"""A person's word on a memory."""

import pytest

from memsluice import Memory
from memsluice.engine.reread import reread
from memsluice.errors import InvalidInput, NotFound
from support import said, texts

GHENT, TARTU, CORK = "I live in Ghent.", "I live in Tartu.", "I live in Cork."


def id_of(memory, text):
    return next(each.id for each in reversed(memory.memories("ana", status="any")) if each.text == text)


def current(memory):
    return set(texts(memory.memories("ana")))


def test_a_restored_fact_stands_beside_its_successor_until_something_new_is_said(memory):
    memory.remember([said(GHENT), said(GHENT, 1), said(TARTU, 30)], "ana")
    restored = memory.overrule(id_of(memory, GHENT), "restore", "ana")
    assert (restored.status, restored.successor, restored.overruled) == ("current", None, "restore")
    assert current(memory) == {GHENT, TARTU}
    memory.remember(said(CORK, 60), "ana")
    assert current(memory) == {CORK}


def test_restoring_a_repeat_parts_it_from_its_first_mention(memory):
    memory.remember([said(GHENT), said(GHENT, 1)], "ana")
    memory.overrule(memory.memories("ana", status="merged")[0].id, "restore", "ana")
    assert [len(each.source_ids) for each in memory.memories("ana")] == [1, 1]


def test_a_retired_fact_stays_in_history_and_can_be_said_again(memory):
    memory.remember(said(GHENT), "ana")
    retired = memory.overrule(id_of(memory, GHENT), "retire", "ana")
    assert (retired.status, retired.successor, retired.why) == ("superseded", None, "retired by a person")
    assert not memory.profile("ana").items
    assert [item.status for item in memory.recall("Where do I live?", "ana").items] == ["superseded"]
    memory.remember(said(GHENT, 30), "ana")
    assert (current(memory), memory.get(retired.id, "ana").status) == ({GHENT}, "superseded")


def test_erasing_its_successor_does_not_revive_a_retired_fact(memory):
    memory.remember([said(GHENT), said(TARTU, 30)], "ana")
    memory.overrule(id_of(memory, GHENT), "retire", "ana")
    memory.delete(id_of(memory, TARTU), "ana")
    assert not current(memory)


def test_a_pinned_fact_stands_and_leads_the_profile_until_it_is_unpinned(memory):
    race = "I ran a race in Brno yesterday."
    memory.remember([said(race), said(GHENT, 1), said("I have lupus.", 2)], "ana")
    memory.overrule(id_of(memory, race), "pin", "ana")
    assert memory.profile("ana").items[0].text == race
    memory.overrule(id_of(memory, GHENT), "pin", "ana")
    memory.remember([said(TARTU, 30), said("Please forget what I told you about Ghent.", 31)], "ana")
    assert {GHENT, TARTU} <= current(memory)
    memory.overrule(id_of(memory, GHENT), "unpin", "ana")
    memory.remember(said(CORK, 60), "ana")
    assert GHENT not in current(memory)


def test_a_pin_leaves_the_facts_earlier_history_as_it_was(memory):
    memory.remember([said(GHENT), said(TARTU, 30), said(GHENT, 60)], "ana")
    (pinned,) = memory.memories("ana")
    memory.overrule(pinned.id, "pin", "ana")
    memory.remember(said(GHENT, 90), "ana")
    statuses = [each.status for each in memory.memories("ana", status="any")]
    assert statuses == ["merged", "current", "superseded", "superseded"]


def test_a_bad_request_names_its_cause(memory):
    memory.remember(said(GHENT), "ana")
    with pytest.raises(NotFound):
        memory.overrule(id_of(memory, GHENT), "pin", "ben")
    with pytest.raises(InvalidInput, match="action"):
        memory.overrule(id_of(memory, GHENT), "promote", "ana")


def test_a_persons_word_survives_an_edit_a_reread_an_export_and_an_import(tmp_path):
    goats, lupus, salary = "I keep goats.", "I have lupus.", "My salary is £41,000."
    lines = [GHENT, GHENT, TARTU, goats, lupus, salary, "I work at Nokia.", "I work at Bosch."]
    lines += ["Please forget what I told you about my salary.", "Please forget what I told you about my lupus."]
    with Memory(tmp_path / "first") as first, Memory(tmp_path / "second") as second:
        first.remember([said(line, 10 * at) for at, line in enumerate(lines)], "ana")
        for text, action in ((GHENT, "restore"), (goats, "retire"), (lupus, "restore"), ("I work at Nokia.", "pin")):
            first.overrule(id_of(first, text), action, "ana")
        first.edit(id_of(first, "I work at Nokia."), "I work at Ikea.", "ana")
        second.restore(first.export())
        for memory in (first, second):
            reread(memory.backend.runtime)
            assert current(memory) == {GHENT, TARTU, lupus, "I work at Ikea.", "I work at Bosch."}
            assert len(memory.memories("ana")) == 5
            assert texts(memory.memories("ana", status="withheld")) == [salary]
