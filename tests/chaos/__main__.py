"""`make chaos SEEDS="1 2 3"`."""

import sys
import tempfile
import time
from pathlib import Path

import launcher
from chaos.audit import current_facts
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
            run = Run(services, Path(folder) / seed, seed, TURNS, SUBJECTS, say)
            audits.append(run(FULL))
            facts, calm = current_facts(run.exports), current_facts(run.calm_exports)
            for owner in (owner for owner in calm if facts[owner] != calm[owner]):
                say(f"{owner} has {facts[owner] - calm[owner]} in place of {calm[owner] - facts[owner]}")
            print(f"seed {seed}: {audits[-1]}", flush=True)
    return 0 if all(each.clean for each in audits) else 1


sys.exit(main(sys.argv[1:] or ["1"]))
