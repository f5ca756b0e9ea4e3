"""A marked turn as what the model should answer for each token of a window."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memsluice.models.reader.inputs import Window, statement_window
from memsluice.models.reader.labels import ACTS, ATTRIBUTES, FLAGS, KINDS, PARTS, REFERENCES, TAGS
from memsluice_lab.reader.cuts import Cut
from memsluice_lab.reader.markup import PART_OF, Example, Mark

UNKNOWN = -100


@dataclass(frozen=True)
class Targets:
    """Arrays with a row for each token. UNKNOWN, or a row with nothing allowed, teaches nothing."""

    window: Window
    act: int
    tags: NDArray[np.bool_]
    """Which tags are right: a turn that is only known to tell something allows several."""
    classes: NDArray[np.int64]
    """The part, reference, kind and attribute, then the first and last token referred to."""
    flags: NDArray[np.float32]
    """FLAGS, then whether the word closes its fact."""
    whole: int = UNKNOWN


def cut_targets(cut: Cut) -> Targets:
    window = statement_window(cut.text)
    return Targets(window, UNKNOWN, *_unknown(len(window.tokens)), int(cut.whole))


def _unknown(size: int) -> tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.float32]]:
    flags = np.full((size, len(FLAGS) + 1), UNKNOWN, np.float32)
    return np.zeros((size, len(TAGS)), bool), np.full((size, 6), UNKNOWN), flags


def targets_of(example: Example, window: Window, is_first: bool) -> Targets:
    tokens = window.tokens
    own = [at for at in range(1, window.size + 1) if tokens[at].source == 0 and tokens[at].opens_word]
    tags, classes, flags = _unknown(len(tokens))
    tags[own, TAGS.index("fiction" if example.act == "fiction" else "other")] = True

    for mark in sorted(example.marks, key=lambda mark: mark.tag != "f"):
        rows = [at for at in own if mark.start < tokens[at].end and tokens[at].start < max(mark.end, mark.start + 1)]
        if not rows:
            continue
        if mark.tag == "f":
            kind, attribute, *raised = mark.words.split()
            tags[rows] = np.array(TAGS) == "fact+"
            tags[rows[0]] = np.array(TAGS) == "fact"
            classes[rows, :4] = 0, 0, KINDS.index(kind), ATTRIBUTES.index(attribute)
            flags[rows] = [*(flag in raised for flag in FLAGS), False]
            flags[rows[-1], -1] = True
        elif mark.tag == "told":
            tags[rows] = np.isin(TAGS, ("fact", "fact+") if mark.words else ("fact", "fact+", "detail"))
            # Its first words may be filler, and a word in the middle may join two facts.
            loose = [at for at in rows if example.text[tokens[at].start : tokens[at].end].lower() in _JOINERS]
            tags[loose, TAGS.index("other")] = True
        elif mark.tag in PART_OF:
            classes[rows, 0] = PARTS.index(PART_OF[mark.tag])
            classes[rows[1:], 0] += mark.tag == "v"
        elif mark.tag == "ref":
            classes[rows, 1] = REFERENCES.index("replace" if mark.end > mark.start else "insert")
            classes[rows[0], 4:] = _referent(example, window, mark)
        else:
            tags[rows] = np.array(TAGS) == mark.tag
    return Targets(window, ACTS.index(example.act) if is_first else UNKNOWN, tags, classes, flags)


_JOINERS = frozenset(", . ! ? : ; - and but so actually sorry oh btw lol yeah well no ok correction update".split())  # noqa: SIM905


def _referent(example: Example, window: Window, mark: Mark) -> tuple[int, int]:
    """The nearest place that has the words, or the window's first token if they are out of sight."""
    for source, text in enumerate([example.text[: mark.start], *example.utterance.texts[1:]]):
        for match in reversed(list(re.finditer(rf"(?<!\w){re.escape(mark.words)}(?!\w)", text, re.I))):
            rows = [
                at
                for at, token in enumerate(window.tokens)
                if token.source == source and match.start() <= token.start < match.end()
            ]
            return (rows[0], rows[-1]) if rows and window.tokens[rows[0]].start == match.start() else (0, 0)
    return 0, 0
