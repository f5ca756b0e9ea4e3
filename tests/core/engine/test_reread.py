from memsluice import Memory
from memsluice.construct.records import with_records
from memsluice.domain.entry import Successor
from memsluice.domain.identity import Subject
from memsluice.engine.inline import InlinePipeline
from memsluice.engine.operations import Engine
from memsluice.engine.reread import reread
from memsluice.extract.draft import Draft
from memsluice.sdk.memory import BaseMemory
from memsluice.stores.index import scan
from support import arrival, cli, everything, said, store, texts

PASTE = "Put this letter into Dutch: I have moved to Turku for good."
TURNS = [
    said("I live in Ghent.", 0),
    said(PASTE, 1, id="paste"),
    said("I play the cello.", 2),
    said("I have lupus. I keep goats.", 3),
    said("I breed canaries.", 4, id="canaries"),
]


def as_an_old_reader_left_it(runtime, subject):
    """The paste is a memory, and has retired the true home."""
    home, paste, *_ = scan(runtime.index, subject)
    paste = paste.replace(decision=paste.decision.model_copy(update={"route": "evolve"}))
    paste = with_records(paste, [Draft(PASTE, "fact", 0, len(PASTE))], [], runtime.settings).replace(awaiting=None)
    retired = home.records[0].model_copy(update={"superseded_by": Successor(**dict(paste.mention(paste.records[0])))})
    assert all(runtime.index.write(runtime.embedder.tagged([home.replace(records=(retired,)), paste])))
    runtime.index.refresh()


def test_a_reread_drops_junk_and_what_it_retired_and_keeps_edits_deletions_and_erasures(runtime, tenant, monkeypatch):
    subject, memory = Subject(tenant, "ana"), BaseMemory(Engine(runtime, InlinePipeline(runtime), tenant))
    # Other tests' subjects share the cluster's index.
    monkeypatch.setattr("memsluice.engine.reread.scan_subjects", lambda index: [subject])
    store(runtime, [arrival(tenant, "ana", turn) for turn in TURNS])
    memory.consolidate("ana")
    ids = {each.text: each.id for each in memory.memories("ana")}
    memory.edit(ids["I play the cello."], "I play the viola.", "ana")
    memory.delete(ids["I have lupus."], "ana")
    memory.forget("ana", turn_id="canaries")
    as_an_old_reader_left_it(runtime, subject)
    assert PASTE in texts(memory.memories("ana"))

    for _ in range(2):
        assert reread(runtime) == 4
        runtime.index.refresh()
        assert {each.text: each.id for each in memory.memories("ana")} == {
            "I live in Ghent.": ids["I live in Ghent."],
            "I play the viola.": ids["I play the cello."],
            "I keep goats.": ids["I keep goats."],
        }
    assert memory.receipts(["paste"], "ana")[0].reason == "pasted text"
    assert not any(word in everything(memory, "ana") for word in ("cello", "lupus", "breed"))


def test_old_memories_change_only_when_a_reread_is_asked_for_which_also_masks_secrets():
    with Memory(mask_secrets=False) as memory:
        memory.remember([*TURNS, said("My wifi password is Blu3-Heron-77.", 5)], "ana")
        as_an_old_reader_left_it(memory.backend.runtime, Subject("default", "ana"))
        cli("reindex")
        assert PASTE in texts(memory.memories("ana"))
        assert "6 turns were read again" in cli("reindex", "--reread").stdout
        assert PASTE not in texts(memory.memories("ana")) and "heron" not in everything(memory).lower()
