import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bench_data import locomo, longmemeval, saved, saved_lines
from memsluice.errors import BadModelOutput, InvalidInput, Misconfigured
from memsluice.text.terms import words
from memsluice_lab.bench.datasets import read_locomo, read_log
from memsluice_lab.noise.inject import KINDS, inject
from memsluice_lab.noise.writers import BundledLines, bundled
from memsluice_lab.reader.corpus import statement_examples, written_examples
from memsluice_lab.scripted_llm import ScriptedLlm
from memsluice_schemas.turns import Turn
from memsluice_service.cli import app
from support import day, said


def dialogue(sizes):
    sessions = [str(session) for session, size in enumerate(sizes) for _ in range(size)]
    return [
        Turn(user_id="u", id=f"t{at}", session_id=session, speaker=f"s{session}", time=day(at), text="Hello")
        for at, session in enumerate(sessions)
    ]


def noise_in(turns):
    return [turn for turn in turns if turn.id.startswith("NOISE")]


def noise(*arguments):
    done = CliRunner().invoke(app, ["noise", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@settings(max_examples=40)
@given(st.lists(st.integers(1, 8), min_size=1, max_size=5), st.floats(0, 0.9), st.integers())
def test_noise_makes_up_its_ratio_and_disturbs_nothing(sizes, ratio, seed):
    clean = dialogue(sizes)
    noisy = inject(clean, ratio, seed, BundledLines())
    added = noise_in(noisy)
    assert [turn for turn in noisy if turn not in added] == clean
    assert abs(len(added) - ratio * len(noisy)) <= 0.5
    assert len({turn.id for turn in noisy}) == len(noisy)
    assert [turn.time for turn in noisy] == sorted(turn.time for turn in noisy)
    assert all(turn.speaker == f"s{turn.session_id}" for turn in added)


def test_the_mix_is_40_30_30_seeded_and_without_early_repeats():
    clean = dialogue([100, 100])
    added = noise_in(inject(clean, 0.75, 1, BundledLines()))
    assert Counter(turn.id.split(":")[1] for turn in added) == {"filler": 240, "status": 180, "tangent": 180}
    assert len({turn.text for turn in added}) == 600
    assert added == noise_in(inject(clean, 0.75, 1, BundledLines())) != noise_in(inject(clean, 0.75, 2, BundledLines()))


def test_bundled_lines_are_distinct_and_short():
    lines = [line for kind in KINDS for line in bundled(kind)]
    assert len({line.casefold() for line in lines}) == len(lines) >= 850
    for kind, limit in zip(KINDS, (10, 15, 20), strict=True):
        assert all(0 < len(line.split()) < limit for line in bundled(kind))


def test_no_bundled_line_is_in_the_classifiers_training_data():
    def plain(text):
        return " ".join(words(text)) or text

    examples = [*written_examples(), *statement_examples()]
    trained = {plain(text) for example in examples for text in example.utterance.texts[:1]}
    assert len(trained) > 1000
    assert [line for kind in KINDS for line in bundled(kind) if plain(line) in trained] == []


def test_locomo_stays_locomo(tmp_path):
    clean = saved(tmp_path / "clean.json", locomo())
    (tmp_path / "noisy.json").write_text(noise(clean, "--ratio=0.75"))
    (before,), (after,) = read_locomo(clean), read_locomo(tmp_path / "noisy.json")
    assert (len(after.turns), len(noise_in(after.turns))) == (28, 21)
    assert [(each.answer, each.evidence) for each in after.questions] == [
        (each.answer, each.evidence) for each in before.questions
    ]
    assert json.loads(noise(clean, "--ratio=0")) == locomo()
    with pytest.raises(InvalidInput, match="holds noise already"):
        noise(tmp_path / "noisy.json")


def test_any_log_becomes_json_lines_with_each_users_noise(tmp_path):
    rows = [said(f"Turn {at}", at, user_id=user, role=role) for user in "ab" for at, role in enumerate(["user", "ai"])]
    (tmp_path / "noisy.jsonl").write_text(noise(saved_lines(tmp_path / "log.jsonl", rows), "--ratio=0.5"), "utf-8")
    for turns in read_log(tmp_path / "noisy.jsonl").values():
        assert [turn.role for turn in turns] == ["user", "user", "user", "assistant"]


def test_an_llm_writes_from_the_real_turns_before_and_is_asked_once(tmp_path, monkeypatch):
    arguments = saved(tmp_path / "clean.json", locomo()), "--ratio=0.5", "--llm", "--cache", tmp_path / "cache"
    with pytest.raises(Misconfigured, match="MEMSLUICE_LLM_URL"):
        noise(*arguments)
    with ScriptedLlm(lambda call: {"messages": []}) as llm:
        monkeypatch.setenv("MEMSLUICE_LLM_URL", llm.url)
        monkeypatch.setenv("MEMSLUICE_LLM_MODEL", "scripted")
        with pytest.raises(BadModelOutput, match="expected exactly"):
            noise(*arguments)
        llm.script = lambda call: {"messages": [f"Some {kind}." for kind in call.data["kinds"]]}
        written = noise(*arguments)
        calls = len(llm.calls)
        assert noise(*arguments) == written
    assert written.count('"Some ') == 7
    assert len(llm.calls) == calls
    assert all(1 <= len(call.data["before"]) <= 3 and "Some " not in call.prompt for call in llm.calls)


def test_an_llm_is_not_shown_what_is_never_to_be_remembered(tmp_path, monkeypatch):
    log = saved_lines(tmp_path / "log.jsonl", [said("I owe Ben money.", remember="never"), said("Hello.", 1)])
    with ScriptedLlm(lambda call: {"messages": ["Ok."] * len(call.data["kinds"])}) as llm:
        monkeypatch.setenv("MEMSLUICE_LLM_URL", llm.url)
        monkeypatch.setenv("MEMSLUICE_LLM_MODEL", "scripted")
        assert "I owe Ben money." in noise(log, "--llm", "--cache", tmp_path / "cache")
    assert [call.data["before"] for call in llm.calls] == [[["user", ""]]]


@pytest.mark.parametrize("ratio", ["1", "-0.1", "nan"])
def test_an_impossible_ratio_is_refused(tmp_path, ratio):
    with pytest.raises(InvalidInput, match="--ratio"):
        noise(saved(tmp_path / "clean.json", locomo()), f"--ratio={ratio}")


def test_longmemeval_is_pointed_to_the_benchmark(tmp_path):
    with pytest.raises(InvalidInput, match="bench noise"):
        noise(saved(tmp_path / "long.json", longmemeval()))
