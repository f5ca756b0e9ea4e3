import json
from itertools import product

import numpy as np
import pytest

from memsluice.errors import InvalidInput, Misconfigured, Unavailable
from memsluice.models.encoder import minilm
from memsluice.models.utility.classifier import Classifier, shipped_classifier
from memsluice.models.utility.labels import LABELS, LASTING
from memsluice.support.vectors import softmax
from memsluice_lab.scripted_llm import Refusal, ScriptedLlm
from memsluice_lab.utility import commands, examples
from memsluice_lab.utility.distill import read_traffic
from memsluice_lab.utility.examples import Example, own_examples
from memsluice_lab.utility.network import Bag, output_gradient
from memsluice_lab.utility.public import memora_examples, persona_examples
from memsluice_lab.utility.training import agreement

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
    shipped = shipped_classifier().output.copy()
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
    assert agreement(Classifier.load(out), own_examples()[:200], minilm(1))["lasting_kept"] > 0.9
    assert np.array_equal(shipped, shipped_classifier().output)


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


def test_train_gate_writes_weights_that_beat_chance(tmp_path, monkeypatch, capsys):
    some = own_examples()[::16]
    monkeypatch.setattr(examples, "own_examples", lambda: some)
    monkeypatch.setattr(examples, "statement_examples", list)
    commands.train_gate(out=tmp_path / "weights.npz")
    figures = json.loads(capsys.readouterr().out)["own, English"]
    assert figures["lasting_kept"] + figures["transient_skipped"] > 1.2
    assert agreement(Classifier.load(tmp_path / "weights.npz"), some, minilm(1))["same_class"] > 0.6


def test_a_turns_label_falls_on_the_sentence_that_explains_it():
    logits = np.zeros((2, len(LABELS) + 1), dtype=np.float32)
    logits[0, LABELS.index("filler")] = logits[1, LABELS.index("fact")] = 2

    def change_in_worth(label):
        gradient = output_gradient(logits, [Bag(Example((label,), "", "", "test"), [None, None])])
        return (softmax((logits - gradient)[:, :-1]) - softmax(logits[:, :-1])) @ LASTING

    greeting, fact = change_in_worth("fact")
    assert fact > 5 * abs(greeting)
    assert (change_in_worth("filler") < 0).all()


def test_a_bad_row_of_training_data_is_named(tmp_path):
    (tmp_path / "chat-1.tsv").write_text("fact\t\tI row.\ngossip\t\tHello\n")
    with pytest.raises(InvalidInput, match=r"chat-1\.tsv, line 2"):
        own_examples(tmp_path)


def test_public_data_gives_only_the_labels_that_it_can_vouch_for(tmp_path):
    said = [("Hello", False), ("I love jazz", True), ("What is rain?", False), ("I might be a spy", False)]
    turns = [{"speaker": "user_agent", "message": text, "share_memory": flag} for text, flag in said]
    memora = write_lines(tmp_path / "memora.jsonl", [{"session_type": "no_memory", "conversation": turns}])
    assert {one.text: one.lasting for one in memora_examples(memora)} == {"I love jazz": True, "What is rain?": False}

    dialogue = "User 2: Hi\nUser 1: I keep bees\nUser 2: I fear that you keep bees"
    (personas := tmp_path / "personas.csv").write_text(f'a,b,c\nI keep bees.,I sail.,"{dialogue}"\n')
    assert [(one.previous, one.text) for one in persona_examples(personas)] == [("Hi", "I keep bees")]


def test_bench_gate_times_both_subjects(capsys):
    commands.bench_gate(early=10, late=40, samples=5)
    report = json.loads(capsys.readouterr().out)["sqlite"]
    assert list(report["median_ms_after_turns"]) == ["10", "40"]
    assert report["ratio_of_medians"] > 0
