import pytest

from memsluice import InvalidInput, Memory
from support import Settled, everything, said, texts

STORY = [
    said("My parking bay is C14.", 0, metadata={"app": "desk"}),
    said("I own a green kayak.", 1, speaker="Ana"),
    said("brb, kettle", 2),
    said("Try the Alder Lodge.", 3, role="assistant"),
    said("My parking bay is now F2.", 4),
    said("I own a green kayak.", 5, speaker="Ana"),
]


@pytest.fixture
def laptop(tmp_path):
    with Settled(Memory(tmp_path / "laptop").backend) as opened:
        opened.remember(STORY, "ana")
        opened.remember(said("I keep a tortoise."), "ben")
        opened.forget("ben")
        yield opened


def test_an_export_round_trips_through_either_engine(laptop, memory, tmp_path):
    exported = list(laptop.export())
    assert memory.restore(exported).imported == len(STORY)
    assert memory.restore(exported).present == len(STORY)
    assert list(memory.export()) == exported
    assert (
        memory.recall("Which is my bay?", "ana").items[0].text == laptop.recall("Which is my bay?", "ana").items[0].text
    )
    assert memory.remember(said("I keep a tortoise."), "ben")[0].status == "erased"

    with Memory(tmp_path / "back") as back:
        back.restore(memory.export())
        assert list(back.export()) == exported


def test_imported_memories_go_on_evolving(laptop, memory):
    memory.restore(laptop.export("ana"))
    memory.remember(said("My parking bay is now A9.", 9), "ana")
    assert texts(memory.memories("ana")) == ["Ana: I own a green kayak.", "My parking bay is now A9."]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[:-1], "cut short"),
        (lambda rows: [{**rows[0], "format": 3}], "another format"),
        (lambda rows: [{**rows[0], "user_id": "cy"}], "keys do not match"),
        (lambda rows: [{**rows[0], "time": "soon"}], "turn row is invalid: time"),
        (lambda rows: [{**rows[0], "received_at": "2024-01-01T00:00:00"}], "received_at"),
        (lambda rows: [{**rows[0], "sequence": 2**70}], "sequence"),
        (lambda rows: [{"kind": "erasure", "user_id": "ana", "erased_at": "2999-01-01T00:00:00Z"}], "future"),
        (lambda rows: [{"text": "a chat log"}], "memsluice ingest"),
    ],
)
def test_a_spoilt_export_is_refused_by_name(laptop, tmp_path, spoil, cause):
    with Memory(tmp_path / "target") as target, pytest.raises(InvalidInput, match=cause):
        target.restore(spoil(list(laptop.export("ana"))))


def test_an_import_never_erases_or_replaces_what_is_stored(laptop, memory):
    memory.remember([said("I keep a tortoise."), said("I breed canaries.", id=STORY[0]["id"])], "ben")
    memory.remember(said("I play the oboe.", id=STORY[0]["id"]), "ana")
    assert memory.restore(laptop.export()).model_dump() == {
        "imported": 5,
        "present": 0,
        "erased": 0,
        "conflicts": 1,
        "kept": 1,
    }
    laptop.backend.forget_tenant()
    memory.restore(laptop.export())
    assert (len(memory.turns("ana")), len(memory.turns("ben"))) == (6, 2)


def test_a_backup_taken_after_an_import_of_erasures_restores_whole(laptop, memory, tmp_path):
    memory.remember(said("I breed canaries."), "ben")
    laptop.forget("ben")
    memory.restore(laptop.export())
    with Memory(tmp_path / "next") as restored:
        restored.restore(memory.export())
        assert texts(restored.turns("ben")) == ["I breed canaries."]


def test_an_import_masks_secrets_in_turns_and_in_what_was_made_of_them(memory, tmp_path):
    turns = [
        said("My card number is 4111 1111 1111 1111. I keep a tortoise.", 0),
        said("What is your wifi password?", 1, role="assistant"),
        said("Blu3-Heron-77", 1.001, remember="always"),
        said("Saved Blu3-Heron-77 for you.", 1.002, role="assistant"),
    ]
    with Memory(tmp_path / "unmasked", mask_secrets=False) as unmasked:
        unmasked.remember(turns, "ana")
        rows = list(unmasked.export())
    assert (memory.restore(rows).imported, memory.restore(rows).present) == (4, 4)
    stored = everything(memory).lower()
    assert "4111 1111" not in stored and "heron" not in stored
    assert "I keep a tortoise." in texts(memory.memories("ana"))
