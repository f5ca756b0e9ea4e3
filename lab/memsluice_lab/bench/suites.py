"""The three kinds of run: against baselines, against the product's own ablations, and under noise."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from memsluice.errors import InvalidInput
from memsluice.settings import load_settings
from memsluice_lab.bench import baselines
from memsluice_lab.bench.cache import versions
from memsluice_lab.bench.datasets import Conversation
from memsluice_lab.bench.product import Product
from memsluice_lab.bench.report import NoiseLevel
from memsluice_lab.bench.runner import Run, Runner
from memsluice_lab.bench.systems import System
from memsluice_lab.noise.inject import inject
from memsluice_lab.noise.writers import BundledLines

PRODUCT = "memsluice"
EVERY_TURN = "evolve-every-turn"
_RANKERS = {"bm25": baselines.bm25, "dense": baselines.dense, "hybrid": baselines.hybrid}
SYSTEMS = (PRODUCT, *_RANKERS, "mem0", EVERY_TURN)

# As in A-MEM: every turn is kept, and judged against its five nearest records.
_EVOLVING_EVERY_TURN = {"gate": "off", "disable": ["candidate_filter"]}
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-gate": {"gate": "off"},
    "paper-gate": {"gate": "paper"},
    "no-dimensions": {"disable": ["dimensions"]},
    "no-dimension-route": {"disable": ["dimension_route"]},
    "no-links": {"disable": ["links"]},
    "no-assistant-recall": {"disable": ["assistant_recall"]},
    "no-shadow-fallback": {"disable": ["shadow_fallback"]},
    "no-candidate-filter": {"disable": ["candidate_filter"]},
    "rrf-fusion": {"fusion": "rrf"},
}


def compare(runner: Runner, conversations: Sequence[Conversation], names: Sequence[str] | None) -> list[Run]:
    chosen = _chosen("--system", names, SYSTEMS)
    if not names and not versions("mem0ai")["mem0ai"]:
        runner.progress("mem0 is left out: install memsluice[lab] to include it")
        chosen.remove("mem0")
    return [runner.run(_system(runner, name), conversations) for name in chosen]


def ablate(runner: Runner, conversations: Sequence[Conversation], names: Sequence[str] | None) -> list[Run]:
    variants = [PRODUCT, *_chosen("--variant", names, ABLATIONS)]
    return [runner.run(Product(name, runner.cache.folder, ABLATIONS.get(name)), conversations) for name in variants]


def under_noise(runner: Runner, conversations: Sequence[Conversation], ratio: float, seed: int) -> NoiseLevel:
    noisy = [replace(each, turns=inject(each.turns, ratio, seed, BundledLines())) for each in conversations]
    folder, stand_in = runner.cache.folder, None if load_settings().llm_url else runner.tokens
    systems = (
        Product(PRODUCT, folder),
        Product(PRODUCT, folder, scripted=stand_in),
        Product(EVERY_TURN, folder, _EVOLVING_EVERY_TURN, scripted=stand_in),
    )
    runner.progress(f"{ratio:.0%} noise")
    return NoiseLevel(ratio, *(runner.run(system, noisy) for system in systems))


def _system(runner: Runner, name: str) -> System:
    if name in _RANKERS:
        return baselines.Plain(name, _RANKERS[name])
    if name == "mem0":
        return baselines.Mem0Baseline()
    return Product(name, runner.cache.folder, _EVOLVING_EVERY_TURN if name == EVERY_TURN else {})


def _chosen(option: str, names: Sequence[str] | None, known: Iterable[str]) -> list[str]:
    chosen = list(dict.fromkeys(name.lower() for name in names or known))
    if unknown := [name for name in chosen if name not in known]:
        raise InvalidInput(f"{option}: {unknown[0]!r} is not one of {', '.join(known)}")
    return chosen
