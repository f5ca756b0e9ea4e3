"""How much a turn is worth remembering, by the local classifier."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import regex

from memsluice.domain.gate_state import Tail
from memsluice.models.encoder import Encoder
from memsluice.models.language import is_foreign
from memsluice.models.utility.classifier import Classifier
from memsluice.models.utility.features import question_in, read, tokens
from memsluice.models.utility.labels import CLASS_OF, LABELS, LASTING, UTILITIES
from memsluice_schemas.messages import Sentence
from memsluice_schemas.turns import UtilityClass

# From here up a sentence is more likely than not to be worth remembering.
LIKELY = 0.5
# Between people, "how was your marathon?" is no fact about its speaker, yet it tells of the listener's life.
REACTION_CREDIT = 0.7
# Only a turn's best few sentences count, so that length alone earns nothing.
COUNTED_SENTENCES = 3
SMALL_TALK_WORDS = 4
# Alone, "it needs a new rudder" could be idle talk. After "I bought a boat" it is this much likelier to matter.
FOLLOW_UP_ODDS = 8.0

_THIRD_PERSON = regex.compile(r"\W*(?:s?hes?|his|her|its?|they(?:re)?|their)\b", regex.I)
_FIRST_PERSON = regex.compile(r"\b(?:i|im|ive|my|we|our)\b", regex.I)


@dataclass(frozen=True)
class Utterance:
    text: str
    sentences: tuple[Sentence, ...]
    """With their vectors from the default encoder."""
    previous: Tail | None = None
    speaker: str | None = None


@dataclass(frozen=True)
class Assessment:
    sentences: tuple[Sentence, ...]
    """The utterance's sentences, each with its label and worth."""
    utility_class: UtilityClass = "transient"
    utility: float = 0.0
    """U in the RPE."""
    worth: float = 0.0
    """How likely the turn is to hold anything worth remembering."""
    unknown_language: bool = False


class UtilityJudge(Protocol):
    def assess(self, utterances: Sequence[Utterance]) -> list[Assessment]:
        """An assessment of each utterance. All are of one subject."""


class LocalUtilityJudge:
    def __init__(self, classifier: Classifier, encoder: Encoder, *, use_previous: bool = True) -> None:
        self._classifier = classifier
        self._encoder = encoder
        self._use_previous = use_previous

    def assess(self, utterances: Sequence[Utterance]) -> list[Assessment]:
        # One at a time, so that not even rounding depends on which turns arrive together.
        return [self._assess(utterance) for utterance in utterances]

    def _assess(self, utterance: Utterance) -> Assessment:
        if not utterance.sentences:
            return Assessment(())
        previous = utterance.previous.text if utterance.previous and self._use_previous else ""
        chances, foreign = self._classifier.predict(read(utterance.text, utterance.sentences, previous, self._encoder))
        if self._use_previous and _follows_up(utterance):
            chances[0, LASTING] *= FOLLOW_UP_ODDS
            chances[0] /= chances[0].sum()
        worths = np.minimum(chances @ LASTING, 1.0)
        utilities = chances @ UTILITIES
        reactions = chances[:, LABELS.index("reaction")] * (REACTION_CREDIT if utterance.speaker else 0.0)
        telling = sorted((worths + reactions).tolist())[-COUNTED_SENTENCES:]
        unknown = [
            self._is_unknown(utterance.text[sentence.start : sentence.end], chance, previous)
            for sentence, chance in zip(utterance.sentences, foreign.tolist(), strict=True)
        ]
        likeliest = np.where((worths >= LIKELY)[:, None] == LASTING, chances, -1).argmax(axis=1)
        # What cannot be read gets the benefit of the doubt, from the extractor and recall too.
        credited = np.where(unknown, np.maximum(worths, LIKELY), worths)
        labels = np.where(unknown, LABELS.index("fact"), likeliest)
        sentences = tuple(
            Sentence(start=old.start, end=old.end, vector=old.vector, label=LABELS[label], worth=round(worth, 3))
            for old, label, worth in zip(utterance.sentences, labels.tolist(), credited.tolist(), strict=True)
        )
        best = int((utilities + (worths >= LIKELY)).argmax())
        return Assessment(
            sentences=sentences,
            utility_class=CLASS_OF[LABELS[likeliest[best]]],
            utility=float(utilities.max()),
            worth=1 - math.prod(1 - chance for chance in telling),
            unknown_language=any(unknown),
        )

    def _is_unknown(self, sentence: str, foreign: float, previous: str) -> bool:
        if not is_foreign(sentence, foreign):
            return False
        words = tokens(sentence)
        small_talk = len(words) <= SMALL_TALK_WORDS and self._classifier.small_talk.issuperset(words)
        return not small_talk or bool(words and question_in(previous))


def _follows_up(utterance: Utterance) -> bool:
    """Whether it goes on about someone or something that its speaker has just brought up."""
    previous = utterance.previous
    if previous is None or previous.role != "user" or previous.speaker != utterance.speaker:
        return False
    return bool(_THIRD_PERSON.match(utterance.text) and _FIRST_PERSON.search(previous.text))
