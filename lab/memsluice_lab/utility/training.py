"""From labelled turns to a calibrated classifier, and how well it does on turns that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean
from typing import Any

import numpy as np

from memsluice.gate.policy import UNSURE_SHARE
from memsluice.gate.utility import LocalUtilityJudge
from memsluice.models.encoder import Encoder
from memsluice.models.utility.classifier import Classifier
from memsluice.models.utility.features import read, tokens
from memsluice.models.utility.labels import CLASS_OF, LASTING
from memsluice.settings import Settings
from memsluice.support.vectors import softmax
from memsluice_lab.utility.augment import variations
from memsluice_lab.utility.examples import Example, utterances
from memsluice_lab.utility.network import Bag, fit

EPOCHS = 8
SHORT_WORDS = 5
LONG_WORDS = 12
_TEMPERATURES = (0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5, 1.75, 2.0)
_KEEP_FROM: float = Settings.model_fields["low_threshold"].default * UNSURE_SHARE


def bags_of(examples: Sequence[Example], encoder: Encoder) -> list[Bag]:
    return [
        Bag(example, read(example.text, utterance.sentences, example.previous, encoder))
        for example, utterance in zip(examples, utterances(examples, encoder), strict=True)
    ]


def train(own: Sequence[Example], weak: Sequence[Example], encoder: Encoder) -> tuple[Classifier, dict[str, Any]]:
    """A classifier fitted to everything, and the figures of its twin, which never saw the held-out examples.

    `weak` examples say only whether a turn is worth keeping.
    """
    held_out = [example for example in own if example.held_out]
    seen = [example for example in own if not example.held_out]
    bags = bags_of([*seen, *variations(seen), *(one for one in weak if not one.held_out)], encoder)
    twin = replace(fit(bags, EPOCHS), small_talk=_small_talk(seen))
    temperature = best_temperature(twin, bags_of([example for example in held_out if example.english], encoder))
    twin = with_temperature(twin, temperature)

    tested = [*held_out, *(example for example in weak if example.held_out)]
    groups = {source: [one for one in tested if one.source == source] for source in sorted({e.source for e in tested})}
    english = [example for example in held_out if example.english]
    groups["own, English"] = english
    groups[f"up to {SHORT_WORDS} words"] = [one for one in english if len(one.text.split()) <= SHORT_WORDS]
    groups[f"{LONG_WORDS} words or more"] = [one for one in english if len(one.text.split()) >= LONG_WORDS]
    report = {name: agreement(twin, examples, encoder) for name, examples in groups.items() if examples}

    bags += bags_of([*held_out, *variations(held_out), *(one for one in weak if one.held_out)], encoder)
    return with_temperature(replace(fit(bags, EPOCHS), small_talk=_small_talk(own)), temperature), report


def best_temperature(classifier: Classifier, bags: Sequence[Bag]) -> float:
    """The softening of the logits under which the bags' worth is likeliest."""
    logits = [classifier.logits(bag.readings)[:, :-1] for bag in bags]
    lasting = np.array([bag.example.lasting for bag in bags])

    def loss(temperature: float) -> float:
        worth = np.array([(softmax(rows / temperature) @ LASTING).max() for rows in logits])
        return float(-np.log(np.where(lasting, worth, 1 - worth).clip(1e-6)).sum())

    return min(_TEMPERATURES, key=loss)


def with_temperature(classifier: Classifier, temperature: float) -> Classifier:
    scale = np.ones_like(classifier.output_bias)
    scale[:-1] /= temperature
    return replace(classifier, output=classifier.output * scale, output_bias=classifier.output_bias * scale)


def agreement(classifier: Classifier, examples: Sequence[Example], encoder: Encoder) -> dict[str, float | None]:
    """How the classifier's calls, at the default threshold, agree with the examples' labels."""
    assessments = LocalUtilityJudge(classifier, encoder).assess(utterances(examples, encoder))
    pairs = list(zip(examples, assessments, strict=True))
    kept = [(example.lasting, one.worth >= _KEEP_FROM or one.unknown_language) for example, one in pairs]
    # Expected calibration error, over five bins of worth.
    gaps = np.bincount(
        [min(int(one.worth * 5), 4) for one in assessments], [one.worth - example.lasting for example, one in pairs]
    )
    return {
        "turns": len(examples),
        "lasting_kept": _share([keep for lasting, keep in kept if lasting]),
        "transient_skipped": _share([not keep for lasting, keep in kept if not lasting]),
        "same_class": _share([one.utility_class in map(CLASS_OF.get, example.labels) for example, one in pairs]),
        "calibration_error": round(float(np.abs(gaps).sum()) / len(examples), 3),
    }


def _share(outcomes: list[bool]) -> float | None:
    return round(float(mean(outcomes)), 3) if outcomes else None


def _small_talk(examples: Sequence[Example]) -> frozenset[str]:
    return frozenset(word for example in examples if example.labels == ("filler",) for word in tokens(example.text))
