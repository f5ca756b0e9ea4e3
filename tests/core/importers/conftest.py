import json

import pytest

from memsluice.importers import ReadOptions, read_turns


@pytest.fixture
def write(tmp_path):
    """Bytes and text are written as they are, and anything else as indented JSON."""

    def write(content):
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path = tmp_path / "log"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: list(read_turns(write(content), ReadOptions(**{"user_id": "ana"} | options)))
