"""`make chaos SEEDS="1 2 3"`."""

import sys
import tempfile
import time
from pathlib import Path

import launcher
from chaos.faults import FULL
from chaos.run import Run
from services import running_services

TURNS, SUBJECTS = 20_000, 200


def say(text):
    print(time.strftime("%T"), text, file=sys.stderr)


def main(seeds):
    launcher.install()
    audits = []
    with tempfile.TemporaryDirectory() as folder, running_services(Path(folder)) as services:
        for seed in seeds:
            audits.append(Run(services, Path(folder) / seed, seed, TURNS, SUBJECTS, say)(FULL))
            print(f"seed {seed}: {audits[-1]}", flush=True)
    return 0 if all(each.clean for each in audits) else 1


sys.exit(main(sys.argv[1:] or ["1"]))
