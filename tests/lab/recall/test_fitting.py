"""The commands that rebuild recall's weights."""

import json

import numpy as np
import pytest

from bench_data import locomo, saved
from memsluice import InvalidInput
from memsluice.recall.learned import weights
from memsluice.support.vectors import softmax
from memsluice_lab.recall.commands import train_queries, tune_recall
from memsluice_lab.recall.fitting import fit_choices


def test_the_fit_recovers_the_weights_that_made_the_choices():
    random, true = np.random.default_rng(0), np.array([2.0, -1.0])
    options = random.normal(size=(50, 10, 2))
    fitted = fit_choices(list(zip(options, softmax(options @ true), strict=True)), np.zeros(2), np.full(2, 1e-6))
    assert fitted == pytest.approx(true, abs=0.01)


def test_tuning_writes_a_weight_for_every_shipped_signal(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("MEMSLUICE_RETENTION_DAYS", "1")
    sample = locomo()[0]
    data = saved(tmp_path / "locomo.json", [sample, sample | {"sample_id": "other"}])
    with pytest.raises(InvalidInput, match="leave one"):
        tune_recall(data, 2, tmp_path)
    tune_recall(data, 1, tmp_path)
    assert json.loads(capsys.readouterr().out)["confirmed"]["questions"] > 0
    assert json.loads((tmp_path / "ranking.json").read_text())["weights"].keys() == weights("ranking").keys()


def test_tuning_without_evidence_writes_no_weights(tmp_path):
    data = saved(tmp_path / "locomo.json", [*locomo(questions=[]), locomo()[0] | {"sample_id": "other"}])
    with pytest.raises(InvalidInput, match="cites evidence"):
        tune_recall(data, 1, tmp_path)
    assert not (tmp_path / "ranking.json").exists()


def test_the_query_models_can_be_rebuilt(tmp_path, capsys):
    train_queries(tmp_path)
    assert json.loads(capsys.readouterr().out)["intents"]["assistant queries flagged"] > 0.8
    assert json.loads((tmp_path / "confidence.json").read_text())["weights"].keys() == weights("confidence").keys()
