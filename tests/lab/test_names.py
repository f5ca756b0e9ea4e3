import json

from memsluice.extract.names import WEIGHTS
from memsluice.models.weights import read_weights
from memsluice_lab.names import train_names
from memsluice_lab.utility import examples


def test_training_rebuilds_a_model_that_tells_names_from_words(tmp_path, capsys, monkeypatch):
    few = examples.own_examples()[::50]
    monkeypatch.setattr(examples, "own_examples", lambda: few)
    train_names(tmp_path / "names.npz")
    report = json.loads(capsys.readouterr().out)
    assert report["names found"] > 0.8 and report["ordinary words taken for names"] < 0.2
    assert read_weights(tmp_path / "names.npz")["weights"].shape == read_weights(WEIGHTS)["weights"].shape
