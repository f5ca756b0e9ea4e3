"""A process that is killed outright by any text with "poison" in it, as by running out of memory."""

import os
import signal

from memsluice.models.encoder import MiniLm
from memsluice_service.cli import main

encode = MiniLm.encode


def fatal(encoder, texts):
    if any("poison" in text for text in texts):
        os.kill(os.getpid(), signal.SIGKILL)
    return encode(encoder, texts)


MiniLm.encode = fatal
main()
