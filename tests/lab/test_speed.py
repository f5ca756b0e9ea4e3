"""The parts of the speed benchmark that need neither a cluster nor the lab extra. No figure has a target here."""

import json

import pytest
from typer.testing import CliRunner

from bench_data import locomo, saved
from memsluice import Memory
from memsluice.errors import InvalidInput, Misconfigured
from memsluice_lab.bench.datasets import read_locomo
from memsluice_lab.deployment import Deployment
from memsluice_lab.scripted_llm import Refusal, ScriptedLlm
from memsluice_lab.speed import embedded
from memsluice_lab.speed.measuring import Workload
from memsluice_service.cli import app


def speed(data, *skipped):
    skips = [f"--skip={part}" for part in ("cluster", "scaling", "mem0", *skipped)]
    return CliRunner().invoke(app, ["bench", "speed", str(data), "--json", *skips], catch_exceptions=False)


@pytest.fixture
def data(tmp_path):
    return saved(tmp_path / "locomo.json", locomo())


def test_the_embedded_engine_is_measured_alone(data):
    figures = json.loads(speed(data, "start-up").stdout)
    assert figures.keys() == {"bare encoder, turns/s", "embedded ingest, turns/s", "embedded recall p95, ms"}
    assert all(figure > 0 for figure in figures.values())


def test_a_part_is_left_out_with_the_one_whose_store_it_reads(data):
    done = speed(data, "embedded")
    assert json.loads(done.stdout) == {}
    assert "start-up is left out" in done.stderr and "size is left out" in done.stderr


def test_a_missing_library_is_named_before_any_work(data, monkeypatch):
    monkeypatch.setattr("memsluice_lab.extras.find_spec", lambda library: None)
    with pytest.raises(Misconfigured, match="--skip start-up"):
        speed(data)


def test_conversations_without_questions_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match="no questions"):
        speed(saved(tmp_path / "bare.json", locomo(questions=[])), "start-up")


def test_the_users_server_and_retention_period_play_no_part(data, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSLUICE_RETENTION_DAYS", "1")
    work = Workload.of(read_locomo(data), tmp_path)
    list(embedded.embedded(work))
    with ScriptedLlm(lambda call: Refusal(400)) as server:
        monkeypatch.setenv("MEMSLUICE_URL", server.url)
        assert next(embedded.start_up(work))[0] == "one-off recall, s"
    assert server.calls == []
    with Memory(tmp_path / "embedded", retention_days=None) as memory:
        assert len(memory.turns("pair 1")) == len(work.turns)
    assert Deployment(tmp_path).environment()["MEMSLUICE_RETENTION_DAYS"] == ""
