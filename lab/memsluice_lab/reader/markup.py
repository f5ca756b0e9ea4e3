"""Marked turns, in the format of data/reader/README.md."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from memsluice.errors import InvalidInput
from memsluice.models.reader.inputs import Said, Utterance, Who
from memsluice.models.reader.labels import ACTS, ATTRIBUTES, FLAGS, KINDS, VOICES

DATA = Path(__file__).parent.parent / "data" / "reader"
PART_OF = {"v": "value", "h": "holder", "a": "name", "t": "time", "l": "place", "why": "reason", "aim": "purpose"}

_BARE = "|".join((*VOICES, "detail", "target", "told", *PART_OF))
_TAG = re.compile(rf"<(?P<closes>/?)(?:(?P<bare>{_BARE}|f|ref)|(?P<name>f|ref) (?P<words>[^<>]*?))(?P<empty>/?)>")
_LINE = re.compile(rf"(?P<who>[AUPQ])(?: (?P<act>{'|'.join(ACTS)}))?: (?P<text>.+)")


class Mark(NamedTuple):
    start: int
    end: int
    tag: str
    words: str = ""
    """A fact's kind, attribute and flags, or what a reference stands for."""

    def moved(self, by: int) -> "Mark":
        return self._replace(start=self.start + by, end=self.end + by)


@dataclass(frozen=True)
class Example:
    utterance: Utterance
    act: str
    marks: tuple[Mark, ...]
    source: str

    @property
    def text(self) -> str:
        return self.utterance.text

    @property
    def held_out(self) -> bool:
        """True of a twentieth of all texts. Turns with the same words fall on the same side."""
        return crc32(" ".join(re.findall(r"\w+", self.text.lower())).encode()) % 20 == 0

    def has(self, *tags: str) -> bool:
        return any(mark.tag in tags for mark in self.marks)

    def with_utterance(self, **changes: object) -> "Example":
        return replace(self, utterance=self.utterance._replace(**changes))  # type: ignore[arg-type]

    def spliced(self, start: int, end: int, text: str, marks: tuple[Mark, ...] = ()) -> "Example":
        """With other words in place of these. A mark around them grows or shrinks."""
        shift = len(text) - (end - start)

        def moved(mark: Mark) -> Mark:
            if mark.start >= end:
                return mark.moved(shift)
            return mark._replace(end=mark.end + shift) if mark.end > start else mark

        changed = self.with_utterance(text=self.text[:start] + text + self.text[end:])
        return replace(changed, marks=(*map(moved, self.marks), *(mark.moved(start) for mark in marks)))


def parse(marked: str) -> tuple[str, tuple[Mark, ...]]:
    """The text without its marks, and where they were."""
    text, marks, at = "", [], 0
    opened: list[Mark] = []
    for match in _TAG.finditer(marked):
        tag = match["bare"] or match["name"]
        # Pasted HTML is text.
        if opened and opened[-1].tag in VOICES and (match["closes"], tag) != ("/", opened[-1].tag):
            continue
        text, at = text + marked[at : match.start()], match.end()
        mark = Mark(len(text), len(text), tag, match["words"] or "")
        if match["empty"]:
            marks.append(mark)
        elif not match["closes"]:
            opened.append(_checked(mark))
        elif opened and opened[-1].tag == tag:
            marks.append(opened.pop()._replace(end=len(text)))
        else:
            raise ValueError(f"</{tag}> closes nothing")
    if opened:
        raise ValueError(f"<{opened[-1].tag}> is not closed")
    return text + marked[at:], tuple(marks)


def _checked(mark: Mark) -> Mark:
    kind, attribute, *flags = (*mark.words.split(), "", "")
    if mark.tag == "f" and (kind not in KINDS or attribute not in ATTRIBUTES or set(flags) - {*FLAGS, ""}):
        raise ValueError(f"<f {mark.words}> needs a known kind, attribute and flags")
    return mark


def read_dialogues(path: Path) -> Iterator[Example]:
    earlier: list[tuple[str, str]] = []
    in_fiction = False
    for number, line in enumerate(path.read_text("utf-8").split("\n"), 1):
        if not line.strip():
            earlier, in_fiction = [], False
            continue
        try:
            if not (turn := _LINE.fullmatch(line)):
                raise ValueError("expected a speaker, an act, a colon and a text")
            who, text = turn["who"], turn["text"].replace("\\n", "\n")
            text, marks = parse(text) if turn["act"] else (text, ())
        except ValueError as error:
            raise InvalidInput(f"{path.name}, line {number}: {error}") from None
        if turn["act"]:
            context = tuple(Said(_as_heard(other, who), said) for other, said in earlier[:-3:-1])
            utterance = Utterance(text, context, to_person=who != "U", in_fiction=in_fiction)
            yield Example(utterance, turn["act"], marks, path.stem.rpartition("-")[0])
            in_fiction = turn["act"] == "fiction"
        earlier.append((who, text))


def _as_heard(other: str, speaker: str) -> Who:
    return "me" if other == speaker else "assistant" if other == "A" else "friend"
