import pytest

from memsluice import Memory
from support import Settled


@pytest.fixture
def embedded(tmp_path):
    """Opens one embedded store under any settings, for what does not depend on the engine."""
    opened = []

    def open_with(**settings):
        opened.append(Settled(Memory(tmp_path / "recall-store", **settings).backend))
        return opened[-1]

    yield open_with
    for memory in opened:
        memory.close()
