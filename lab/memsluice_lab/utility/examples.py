"""Labelled turns for the utility classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from memsluice.domain.gate_state import Tail
from memsluice.errors import InvalidInput
from memsluice.gate.utility import Utterance
from memsluice.models.encoder import Encoder
from memsluice.models.utility.features import tokens
from memsluice.models.utility.labels import CLASS_OF, LABELS
from memsluice.text.sentences import split_sentences
from memsluice_schemas.messages import Sentence

DATA = Path(__file__).parent.parent / "data" / "utility"
LASTING_LABELS = tuple(label for label in LABELS if CLASS_OF[label] != "transient")
WEAK_WEIGHT = 0.5
# More would outnumber the turns that are not worth keeping.
_CORRECTIONS = 3000


@dataclass(frozen=True)
class Example:
    labels: tuple[str, ...]
    """The turn's label, or every label that it may have if its source says no more."""
    previous: str
    text: str
    source: str
    english: bool | None = True
    """None if it is not known."""
    weight: float = 1.0

    @property
    def lasting(self) -> bool:
        return CLASS_OF[self.labels[0]] != "transient"

    @property
    def held_out(self) -> bool:
        """True of a sixth of all texts. Turns with the same words fall on the same side."""
        return crc32(" ".join(tokens(self.text)).encode()) % 6 == 0


def own_examples(folder: Path = DATA) -> list[Example]:
    """The rows (label, previous, text) of each `<source>-<number>.tsv`."""
    examples = []
    for path in sorted(folder.glob("*.tsv")):
        source = path.stem.rpartition("-")[0]
        for number, line in enumerate(path.read_text("utf-8").splitlines(), start=1):
            row = line.split("\t")
            if len(row) != 3 or row[0] not in LABELS or not row[2].strip():
                raise InvalidInput(f"{path.name}, line {number}: expected a label, the previous turn and a text")
            examples.append(Example((row[0],), row[1], row[2], source, english=source != "languages"))
    return examples


def statement_examples(folder: Path = DATA.parent / "pairs") -> list[Example]:
    """Some of the corrections that the judge is trained on. They are terse, and the gate must keep them all."""
    lines = (line for path in sorted(folder.glob("*.txt")) for line in path.read_text("utf-8").splitlines())
    corrections = {line[2:].strip() for line in lines if line.startswith("S ")}
    texts = sorted(corrections, key=lambda text: (crc32(text.encode()), text))[:_CORRECTIONS]
    return [Example(LASTING_LABELS, "", text, "corrections", english=None, weight=WEAK_WEIGHT) for text in texts]


def utterances(examples: Sequence[Example], encoder: Encoder) -> list[Utterance]:
    """The examples, split and embedded as the critic would."""
    spans = [split_sentences(example.text) for example in examples]
    texts = [example.text[start:end] for example, own in zip(examples, spans, strict=True) for start, end in own]
    vectors = iter(encoder.encode(texts))
    return [
        Utterance(
            example.text,
            tuple(Sentence(start=start, end=end, vector=next(vectors)) for start, end in own),
            Tail(text=example.previous) if example.previous else None,
        )
        for example, own in zip(examples, spans, strict=True)
    ]
