import json
from itertools import product

import pytest

from memsluice import Memory
from memsluice.errors import InvalidInput, Misconfigured, Unavailable
from memsluice_lab.gate import commands
from memsluice_lab.gate.distill import read_traffic
from memsluice_lab.scripted_llm import Refusal, ScriptedLlm

FOODS = ["rice", "lentils", "leeks", "plums", "squid", "tofu", "quail", "figs", "kale", "barley", "eel", "yams"]
ASKS = ["How do I cook {}?", "What goes with {}?", "Can you freeze {}?", "How long do you boil {}?", "Why soak {}?"]
THANKS = [f"{a} {b}" for a, b in product(["ok", "haha", "cool", "oh", "yay", "wow"], ["thanks", "nice", "lol"])]
TRAFFIC = [f"{opener}{ask.format(food)}" for opener, ask, food in product(["", "Quick one. "], ASKS, FOODS)] + THANKS


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\r\n" for row in rows), encoding="utf-8-sig")
    return path


@pytest.fixture
def traffic(tmp_path):
    return write_lines(tmp_path / "traffic.jsonl", [{"user_id": "u", "text": text} for text in TRAFFIC])


def recipe_judge(call):
    """A team for which every question about food tells of a taste."""
    kinds = [(turn["number"], "profile" if "?" in turn["text"] else "filler") for turn in call.data["turns"]]
    return {"ratings": [{"number": number, "kind": kind, "score": 7} for number, kind in kinds]}


@pytest.fixture
def server(monkeypatch):
    with ScriptedLlm(recipe_judge) as scripted:
        for name, value in {"URL": scripted.url, "MODEL": "m", "RETRIES": "0"}.items():
            monkeypatch.setenv(f"MEMSLUICE_LLM_{name}", value)
        yield scripted


def test_distill_resumes_after_an_outage_and_learns_the_judges_taste(server, traffic, tmp_path, capsys):
    out = tmp_path / "team.npz"
    server.script = lambda call: recipe_judge(call) if len(server.calls) < 3 else Refusal(503)
    with pytest.raises(Unavailable):
        commands.distill(traffic, out)
    assert not out.exists()

    server.script, server.calls = recipe_judge, []
    commands.distill(traffic, out)
    assert sum(len(call.data["turns"]) for call in server.calls) == len(TRAFFIC) - 40
    report = json.loads(capsys.readouterr().out)
    assert report["shipped"]["same_class"] < 0.5 < 0.8 < report["distilled"]["same_class"]
    assert "cook" not in (tmp_path / "team.npz.labels").read_text()
    with Memory(tmp_path / "store", utility_model=out, llm_url=None) as memory:
        said = ["How do I cook turnips?", "I work as a welder.", "ok thanks"]
        assert [memory.remember(text, "ana")[0].status for text in said] == ["stored", "stored", "skipped"]


def test_distill_needs_a_judge(traffic, tmp_path, monkeypatch):
    monkeypatch.delenv("MEMSLUICE_LLM_URL", raising=False)
    with pytest.raises(Misconfigured, match="MEMSLUICE_LLM_URL"):
        commands.distill(traffic, tmp_path / "team.npz")


@pytest.mark.parametrize(
    ("content", "out", "cause"),
    [
        ('{"text": "hi"}\n\n{oops', "w.npz", "line 3: not JSON"),
        ("[1]", "w.npz", "line 1: not a JSON object"),
        ('{"user_id": "u"}', "w.npz", "line 1: text"),
        ('{"text": "hi"}', "w.npz", "at least 100"),
        ('{"text": "hi"}', "nowhere/w.npz", "does not exist"),
    ],
)
def test_distill_refuses_bad_input_before_it_calls_the_llm(server, tmp_path, content, out, cause):
    (path := tmp_path / "bad.jsonl").write_text(content)
    with pytest.raises(InvalidInput, match=cause):
        commands.distill(path, tmp_path / out)
    assert not server.calls


def test_traffic_keeps_context_within_a_dialogue_and_sends_nothing_private(tmp_path):
    rows = [
        {"user_id": "a", "role": "assistant", "content": "Any pets?"},
        {"user_id": "b", "text": "my card is 4111 1111 1111 1111"},
        {"user_id": "a", "role": "system", "content": "hidden"},
        {"user_id": "a", "text": "hidden", "remember": "never"},
        {"user_id": "a", "text": "a cat"},
        *({"user_id": "c", "text": text} for text in TRAFFIC),
    ]
    exchanges = read_traffic(write_lines(tmp_path / "traffic.jsonl", rows), 1000)
    assert ("Any pets?", "a cat") in exchanges
    assert "hidden" not in str(exchanges)
    assert "4111" not in str(exchanges)


def test_bench_gate_times_both_subjects(capsys):
    commands.bench_gate(early=10, late=40, samples=5)
    report = json.loads(capsys.readouterr().out)["sqlite"]
    assert list(report["median_ms_after_turns"]) == ["10", "40"]
    assert report["ratio_of_medians"] > 0
