import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from bench_data import locomo, saved
from memsluice.models.encoder import minilm_file
from memsluice_lab.bench.cache import Cache
from memsluice_lab.bench.context import TokenCounter
from memsluice_lab.bench.runner import Runner
from memsluice_service.cli import app


@pytest.fixture
def data(tmp_path):
    return saved(tmp_path / "locomo.json", locomo())


@pytest.fixture(scope="session")
def tokens():
    return TokenCounter(minilm_file("tokenizer.json"))


@pytest.fixture
def runner(tmp_path, tokens):
    with closing(Cache(tmp_path / "runner")) as cache:
        yield Runner(cache, tokens)


@pytest.fixture
def bench(tmp_path, tokens):
    """Runs `memsluice bench ...`, and returns its JSON, or with `text` what it printed."""

    def run(*arguments, text=False):
        options = ["--cache", tmp_path / "cache", "--tokenizer", tokens.file, *([] if text else ["--json"])]
        done = CliRunner().invoke(app, ["bench", *map(str, [*arguments, *options])], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout if text else json.loads(done.stdout)

    return run
