"""What the utility classifier sees of a turn. Training and the gate share it, so they cannot drift apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import regex

from memsluice.models.encoder import Encoder
from memsluice_schemas.messages import Sentence

BUCKETS = 2**14
SHORT_ANSWER_WORDS = 6

_TOKEN = regex.compile(r"[\p{L}\p{M}]+|\d+|[?!]")
_SENTENCE_END = regex.compile(r"(?<=[.!?])\s+|\n")
# In messengers people leave the question mark out.
_ASKS = regex.compile(
    r"[?？؟]|\b(?:what|whats|where|wheres|when|whens|which|who|whos|why|how|hows|wbu|hbu|wyd|tell me)\b"
    r"|^\W*(?:do|does|did|are|r|is|was|were|have|has|can|will|would|any|got|ever|still|u|you)\b",
    regex.IGNORECASE,
)


@dataclass(frozen=True)
class SentenceFeatures:
    """One sentence: its embedding, its hashed words, and the question that it may answer."""

    vector: bytes
    words: list[int]
    asked: list[int]
    question: bytes | None


def tokens(text: str) -> list[str]:
    # Without apostrophes, "I'm" and a messenger's "im" are one word.
    found = _TOKEN.findall(text.lower().replace("'", "").replace("’", ""))
    return ["0" * min(len(token), 5) if token.isdigit() else token for token in found]


def question_in(previous: str) -> str:
    """The last sentence of the previous turn that asks something; empty if none does."""
    sentences = _SENTENCE_END.split(previous.strip())[-3:]
    marked = [sentence for sentence in sentences if sentence.endswith("?")]
    if marked:
        return marked[-1]
    return sentences[-1] if _ASKS.search(sentences[-1]) else ""


def read(text: str, sentences: Sequence[Sentence], previous: str, encoder: Encoder) -> list[SentenceFeatures]:
    """A reading of each sentence. Only the first is taken as an answer to the previous turn."""
    question = question_in(previous) if previous else ""
    readings: list[SentenceFeatures] = []
    for sentence in sentences:
        words = tokens(text[sentence.start : sentence.end])
        answers = question if not readings else ""
        # A longer turn speaks for itself, and embedding is the gate's main cost.
        short = bool(answers) and len(text.split(maxsplit=SHORT_ANSWER_WORDS)) <= SHORT_ANSWER_WORDS
        readings.append(
            SentenceFeatures(
                vector=sentence.vector or encoder.encode([text[sentence.start : sentence.end]])[0],
                words=_hashed("", words),
                asked=_hashed("?", tokens(answers)) if answers else [],
                question=encoder.encode([answers])[0] if short else None,
            )
        )
    return readings


def _hashed(prefix: str, words: list[str]) -> list[int]:
    pairs = [f"{prefix}{first} {second}" for first, second in pairwise(["^", *words, "$"])]
    return [*(_bucket(pair) for pair in pairs), *(bucket for word in words for bucket in _word_buckets(prefix, word))]


@lru_cache(maxsize=20_000)
def _word_buckets(prefix: str, word: str) -> tuple[int, ...]:
    # An ending gives away the tense of a verb that training never saw.
    return (_bucket(prefix + word), _bucket(f"{prefix}-{word[-2:]}")) if len(word) > 4 else (_bucket(prefix + word),)


def _bucket(feature: str) -> int:
    return crc32(feature.encode()) % BUCKETS
