"""Splits a turn into the units that are embedded, scored and extracted."""

import regex

MAX_SENTENCE_CHARS = 400

_BOUNDARY = regex.compile(r"(?<=[.!?…।؟])\s+|(?<=[。！？])|\n\s*")


def split_sentences(text: str) -> list[tuple[int, int]]:
    """(start, end) of each sentence or independent clause. Together they hold every character but white space."""
    spans, start = [], 0
    for boundary in [*_BOUNDARY.finditer(text), None]:
        end = boundary.start() if boundary else len(text)
        if text[start:end].strip():
            spans += [(at, min(at + MAX_SENTENCE_CHARS, end)) for at in range(start, end, MAX_SENTENCE_CHARS)]
        start = boundary.end() if boundary else end
    return spans
