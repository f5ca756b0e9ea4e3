"""The parts of the benchmarks that need the lab extra: mem0, a local reader, and the plots."""

import json
import socket

import pytest
from typer.testing import CliRunner

from bench_data import locomo, saved
from memsluice.models.encoder import minilm_file
from memsluice_lab.bench.datasets import read_locomo
from memsluice_lab.bench.mem0_baseline import open_mem0
from memsluice_service.cli import app


@pytest.fixture
def bench(tmp_path):
    def run(command, *arguments):
        data = saved(tmp_path / "locomo.json", locomo())
        options = ["--cache", tmp_path / "cache", "--tokenizer", minilm_file("tokenizer.json"), "--json"]
        done = CliRunner().invoke(
            app, ["bench", command, *map(str, [data, *arguments, *options])], catch_exceptions=False
        )
        return json.loads(done.stdout)

    return run


def test_mem0_is_scored_and_plotted_beside_the_others(bench, tmp_path):
    output = bench("locomo", "--system=mem0", "--system=bm25", "--plot", tmp_path / "recall.svg")
    assert [each["evidence"]["1000"] for each in output["runs"][0]["questions"]] == [1, 1, 1]
    assert ">mem0<" in (tmp_path / "recall.svg").read_text()


def test_mem0_opens_no_connection_once_its_model_is_there(tmp_path, monkeypatch):
    with open_mem0(tmp_path / "first"):
        pass
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    (conversation,) = read_locomo(saved(tmp_path / "locomo.json", locomo()))
    with open_mem0(tmp_path / "second") as mem0:
        for turn in conversation.turns:
            mem0.add(turn)
        assert mem0.search("Who has a dog?", conversation.id, 1) == ["D1:2"]
        assert mem0.search("Who has a dog?", "someone else", 1) == []
    assert attempts == []


def test_a_local_reader_answers_from_the_context(bench):
    named, *_ = bench("locomo", "--system=bm25", "--reader=google/flan-t5-small")["runs"][0]["questions"]
    assert (named["answer"], named["f1"]) == ("Biscuit", 1)
    assert named["reading_tokens"] > 20


def test_routing_is_plotted(bench, tmp_path):
    bench("noise", "--ratio=0.5", "--plot", tmp_path / "routing.png")
    assert (tmp_path / "routing.png").read_bytes().startswith(b"\x89PNG")
