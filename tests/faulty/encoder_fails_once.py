"""A process whose encoder raises the first time that it meets "oboe"."""

from memsluice.models.encoder import MiniLm
from memsluice_service.cli import main

embed, failures = MiniLm._embed, [RuntimeError("the encoder failed")]


def failing(encoder, text):
    if "oboe" in text and failures:
        raise failures.pop()
    return embed(encoder, text)


MiniLm._embed = failing
main()
