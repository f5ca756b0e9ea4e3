import json
import subprocess
import sys

import pytest

from memsluice.errors import BadModelOutput, InvalidInput, Misconfigured, Unavailable
from memsluice_lab.extractor import command
from memsluice_lab.extractor.command import train_extractor
from memsluice_lab.extractor.windows import read_labelled
from memsluice_lab.scripted_llm import Refusal, ScriptedLlm

ANIMALS = ["goats", "hens", "bees", "ducks"]


def teach(call):
    if call.answer_type == "Dialogue":
        said = [("assistant", "What is new?"), ("Ada", f"I took up {call.data['topics'][0]} on {call.data['date']}.")]
        return {"turns": [{"speaker": speaker, "text": text} for speaker, text in said]}
    turns = [turn for group in call.data for turn in group["turns"] if turn[0]]
    return {"records": [{"turn": number, "quote": text, "text": text, "type": "fact"} for number, _, text in turns]}


@pytest.fixture
def teacher(monkeypatch):
    with ScriptedLlm(teach) as server:
        for name, value in {"URL": server.url, "MODEL": "teacher", "RETRIES": "0", "CONCURRENCY": "1"}.items():
            monkeypatch.setenv(f"MEMSLUICE_LLM_{name}", value)
        yield server


@pytest.fixture
def chat(tmp_path):
    path = tmp_path / "chat.csv"
    path.write_text("session_id,text\n" + "".join(f"{animal},I keep {animal}.\n" for animal in ANIMALS))
    return path


@pytest.fixture
def label(tmp_path):
    def run(*arguments, **options):
        train_extractor(*arguments, out=tmp_path / "out", label_only=True, **options)
        return read_labelled(tmp_path / "out" / "windows.jsonl")

    return run


def statements(windows):
    return sorted(record.text for window in windows for record in window.records)


def test_own_dialogue_is_labelled_once_with_the_students_prompt(teacher, chat, label, capsys):
    windows = label(chat)
    assert json.loads(capsys.readouterr().out) == {"windows": 4, "records": 4}
    assert statements(windows) == sorted(f"I keep {animal}." for animal in ANIMALS)
    assert len({window.dialogue for window in windows}) == 4
    assert label(chat) == windows
    assert [call.body["messages"] for call in teacher.calls] == [window.prompt() for window in windows]


def test_a_larger_sample_pays_only_for_the_extra_windows(teacher, chat, label):
    assert len(label(chat, max_windows=2)) == 2
    assert len(label(chat, max_windows=3)) == len(teacher.calls) == 3


def test_private_and_bad_turns_never_reach_the_teacher(teacher, label, tmp_path, capsys):
    rows = [
        {"text": "My card is 4111 1111 1111 1111."},
        {"text": "I owe Bo money.", "remember": "never"},
        {"text": "Internal rules.", "role": "system"},
        {"text": "Sent from nowhere.", "time": "some day"},
    ]
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    label(path)
    seen = teacher.calls[0].prompt + (tmp_path / "out" / "windows.jsonl").read_text()
    assert "My card is" in seen
    assert not any(private in seen for private in ("4111 1111", "owe Bo", "Internal", "nowhere"))
    assert "Left out line 4" in capsys.readouterr().err


def test_users_never_share_a_window(teacher, label, tmp_path):
    path = tmp_path / "chat.csv"
    path.write_text("user_id,text\na,I keep goats.\nb,I keep hens.\na,I keep bees.\n")
    assert sorted(len(window.turns) for window in label(path)) == [1, 2]


def test_synthetic_dialogue_is_written_once_from_varied_briefs(teacher, label):
    label(synthetic=2)
    windows = label(synthetic=5)
    briefs = [json.dumps(call.data) for call in teacher.calls if call.answer_type == "Dialogue"]
    assert len(set(briefs)) == len(briefs) == len(windows) == 5
    assert len(teacher.calls) == 10
    assert [(line.role, line.speaker) for line in windows[0].turns] == [("assistant", None), ("user", "Ada")]


def test_a_run_resumes_after_an_outage(teacher, chat, label):
    teacher.script = lambda call: teach(call) if len(teacher.calls) <= 2 else Refusal(503)
    with pytest.raises(Unavailable):
        label(chat)
    teacher.script, teacher.calls = teach, []
    assert len(label(chat)) == 4
    assert len(teacher.calls) == 2


@pytest.mark.parametrize(("lost_bytes", "asked_again"), [(1, 0), (30, 1)])
def test_a_run_resumes_after_a_torn_last_line(teacher, chat, label, tmp_path, lost_bytes, asked_again):
    label(chat, max_windows=3)
    journal = tmp_path / "out" / "windows.jsonl"
    journal.write_bytes(journal.read_bytes()[:-lost_bytes])
    assert len(label(chat)) == 4
    assert len(teacher.calls) == 4 + asked_again


@pytest.mark.parametrize(
    "bad", ["no JSON", {"records": [{"turn": 1, "quote": "I keep yaks", "text": "I keep yaks.", "type": "fact"}]}]
)
def test_an_unusable_label_is_left_for_the_next_run(teacher, chat, label, capsys, bad):
    teacher.script = lambda call: bad if "hens" in json.dumps(call.data) else teach(call)
    assert statements(label(chat)) == ["I keep bees.", "I keep ducks.", "I keep goats."]
    assert "Left out 1" in capsys.readouterr().err
    teacher.script = teach
    assert "I keep hens." in statements(label(chat))


def test_a_teacher_that_writes_nothing_is_an_error(teacher, label):
    teacher.script = lambda call: {"turns": []}
    with pytest.raises(BadModelOutput, match="none of the teacher's answers"):
        label(synthetic=2)


def test_dialogue_without_user_turns_is_refused(teacher, label, tmp_path):
    path = tmp_path / "chat.csv"
    path.write_text("role,text\nassistant,Hello\n")
    with pytest.raises(InvalidInput, match="no user turns"):
        label(path)


def test_labelling_needs_a_teacher(chat, label):
    with pytest.raises(Misconfigured, match="MEMSLUICE_LLM_URL"):
        label(chat)


@pytest.mark.parametrize(
    ("options", "cause"), [({}, "nothing to learn from"), ({"bundled": True, "pack": 3}, "multiple of --pack")]
)
def test_bad_options_are_refused(label, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        label(**options)


def test_a_missing_extra_is_found_before_the_teacher_is_asked(teacher, chat, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(Misconfigured, match=r"peft.*memsluice\[lab\]"):
        train_extractor(chat, out=tmp_path / "out")
    assert not teacher.calls


def test_an_earlier_model_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "TRAINING_PACKAGES", ())
    (tmp_path / "model").mkdir()
    with pytest.raises(InvalidInput, match="exists"):
        train_extractor(bundled=True, out=tmp_path)


def test_the_command_imports_nothing_heavy():
    code = "import sys, memsluice_lab.extractor.command; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"torch", "transformers", "numpy", "openai"}.isdisjoint(loaded)
