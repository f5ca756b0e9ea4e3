"""Splits a turn into the units that are embedded, scored and extracted."""

from collections.abc import Iterator
from itertools import pairwise

import regex

MAX_SENTENCE_CHARS = 400
MAX_UNITS = 2_000

Span = tuple[int, int]

_BLOCK = regex.compile(r"```.*?(?:```|\Z)|\[image: [^\[\]\n]{0,1000}+\]", regex.S)
_BOUNDARY = regex.compile(r"""(?P<stop>[.!?…।؟۔։።]++)["'”’)\]*_]{0,3}+(?P<gap>\s*+)|[。！？]++[」』”）]?|\n""")
_LAST_WORD = regex.compile(r"(?r)[\p{L}\p{N}.]*+")
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{N}]")
_GLUED_SENTENCE = regex.compile(r"(?<=\s\p{Ll}{2,20}[.!?]{1,3})(?:I|My|We|The|It|She|He|They)[ '’]")
_BREAK_AFTER = (regex.compile(r"(?r)[,;:]\s|[，、；]"), regex.compile(r"(?r)\s"), regex.compile(r"(?r)\X"))
# Never the last word of a sentence.
_TITLES = frozenset(
    "mr mrs ms mx dr prof st mt ft rev sgt capt lt gen sra dra hr fr mme e.g i.e z.b vs cf approx".split()  # noqa: SIM905
)
# The last word of a sentence only when a capital follows.
_ABBREVIATIONS = frozenset(
    """etc inc ltd co corp jr sr ave rd blvd apt dept est no vol fig ca min hrs yrs lbs oz tbsp tsp ext tel incl appt
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri bzw usw""".split()  # noqa: SIM905
)
_OPENERS = regex.compile(r"(?:I|My|We|Our|It|The|She|He|They|You|That|This|But|And|So|Then|What|How)\b")


def split_sentences(text: str) -> list[Span]:
    """(start, end) of each sentence. Together they hold every character but white space."""
    cuts, at = [0], 0
    for block in _BLOCK.finditer(text):
        cuts += [*sentence_ends(text, at, block.start()), block.start(), block.end()]
        at = block.end()
    cuts += [*sentence_ends(text, at, len(text)), len(text)]
    sentences = _attach_symbols(text, [span for pair in pairwise(cuts) for span in _trimmed(text, *pair)])
    units = [piece for sentence in sentences for piece in _fitted(text, *sentence)]
    return _joined(units, len(text)) if len(units) > MAX_UNITS else units


def sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    for boundary in _BOUNDARY.finditer(text, start, end):
        if boundary["stop"] is None or "\n" in boundary["gap"] or _ends_sentence(text, boundary):
            yield boundary.end()


def _ends_sentence(text: str, boundary: "regex.Match[str]") -> bool:
    stop, at, following = boundary["stop"], boundary.start(), text[boundary.end() : boundary.end() + 1]
    if not boundary["gap"]:
        return stop in "।؟۔" or bool(_GLUED_SENTENCE.match(text, boundary.end()))
    closes_quote = boundary.start("gap") > boundary.end("stop")
    if stop.endswith(("..", "…")) or closes_quote:
        return not following.islower()
    if stop != ".":
        return True
    last = _LAST_WORD.match(text, max(0, at - 12), at)
    word = last.group() if last else ""
    opens = bool(_OPENERS.match(text, boundary.end()))
    if word.lower() in _TITLES or (len(word) == 1 and word.isupper()):
        return opens and word.lower() not in ("e.g", "i.e", "vs")
    if word.isdigit() and len(word) <= 2:
        before = text[max(0, at - len(word) - 5) : at - len(word)]
        is_list_number = not before.strip(" ") or before.rstrip(" ").endswith("\n")
        return not is_list_number and not before.endswith((" am ", " dem ", " den ", " vom ", " zum "))
    if word.lower() == "no":
        return not following.isdigit()
    if "." in word and all(len(part) <= 2 and part.isalpha() for part in word.split(".")):
        return opens
    return following.isupper() if word.lower() in _ABBREVIATIONS else True


def _trimmed(text: str, start: int, end: int) -> list[Span]:
    piece = text[start:end]
    return [(end - len(piece.lstrip()), start + len(piece.rstrip()))] if piece.strip() else []


def _attach_symbols(text: str, spans: list[Span]) -> list[Span]:
    """An emoji or a rule after a sentence is not worth a unit of its own."""
    attached: list[Span] = []
    for start, end in spans:
        if attached and not _WORD_CHARACTER.search(text, start, end):
            start = attached.pop()[0]
        attached.append((start, end))
    return attached


def _fitted(text: str, start: int, end: int) -> list[Span]:
    """Pieces short enough to embed whole: broken at a comma, else between words, else between characters."""
    pieces = []
    while end - start > MAX_SENTENCE_CHARS:
        window = start + MAX_SENTENCE_CHARS // 2, start + MAX_SENTENCE_CHARS
        pause = _BREAK_AFTER[0].search(text, *window) or _BREAK_AFTER[1].search(text, start + 1, window[1])
        character = None if pause else _BREAK_AFTER[2].search(text, *window)
        cut = pause.end() if pause else character.start() if character else window[1]
        pieces += _trimmed(text, start, cut)
        start = cut
    return pieces + _trimmed(text, start, end)


def _joined(units: list[Span], length: int) -> list[Span]:
    """Joins neighbours, so that a huge list of tiny lines costs a bounded number of embeddings."""
    size = min(MAX_SENTENCE_CHARS, 2 * length // MAX_UNITS + 1)
    joined = [units[0]]
    for start, end in units[1:]:
        if end - joined[-1][0] <= size:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
