"""Fine-tuning MiniLM on pairs, with data small enough for a test."""

import json

import pytest

from memsluice.models.cross_encoder import CrossEncoder
from memsluice.models.weights import read_weights
from memsluice_lab.pairs import groups
from memsluice_lab.recall import relevance
from memsluice_lab.recall.commands import train_relevance


def test_a_trained_adapter_loads_into_the_encoder_and_has_learned(tmp_path, monkeypatch, capsys):
    (tmp_path / "relevance").mkdir()
    lines = (f"# pet | I own {number} hens.\nA How many hens?\nN Who won?\nR Any eggs?\n" for number in range(48))
    (tmp_path / "relevance" / "few.txt").write_text("".join(lines), "utf-8")
    monkeypatch.setattr(groups, "DATA", tmp_path)
    # These groups all answer each other's queries.
    monkeypatch.setattr(relevance, "_STRANGERS", 0)
    train_relevance(tmp_path, epochs=3)
    report = json.loads(capsys.readouterr().out)
    assert report["answers taken for relevant"] > report["near misses taken for relevant"]
    chances = CrossEncoder(read_weights(tmp_path / "relevance.npz")).read("I own 99 hens.", "How many hens?")
    assert chances.sum() == pytest.approx(1) and chances.argmax() == 1
