"""What the reader tells apart, and where each answer lies in the columns of its one output layer."""

from itertools import accumulate

ACTS = ("request", "statement", "reaction", "tangent", "status", "filler", "fiction", "forget")
TAGS = ("other", "detail", "pasted", "fiction", "whatif", "machine", "target", "fact", "fact+")
"""For each word. One with a plus goes on with what the word before began."""
VOICES = ("pasted", "fiction", "whatif", "machine")
PARTS = ("other", "value", "value+", "holder", "name", "time", "place", "reason", "purpose")
"""Inside a fact. The name is the attribute's own words."""
REFERENCES = ("other", "replace", "insert")
"""Whether a word stands for earlier words, or lacks them as its subject."""
KINDS = ("fact", "profile", "instruction", "milestone", "event", "plan", "passing")
ATTRIBUTES = (
    "name", "age", "birthday", "home", "address", "origin", "language", "job", "employer", "salary", "education",
    "partner", "family", "pet", "friend", "allergy", "condition", "medication", "diet", "body", "vehicle", "possession",
    "hobby", "habit", "like", "dislike", "favourite", "goal", "appointment", "trip", "purchase", "money", "tool",
    "project", "deadline", "style", "other",
)  # fmt: skip
FLAGS = ("ended", "constraint", "answer", "continues")

_POINTER = 32
_WIDTHS = {
    "act": len(ACTS), "tag": len(TAGS), "part": len(PARTS), "reference": len(REFERENCES), "kind": len(KINDS),
    "attribute": len(ATTRIBUTES), "flag": len(FLAGS),
    # A reference finds the first and last token of what it stands for by a dot product.
    "to_first": _POINTER, "as_first": _POINTER, "to_last": _POINTER, "as_last": _POINTER,
    # Whether a fact's last word is this one, and whether a statement that is read alone is whole.
    "closes": 1, "whole": 1,
}  # fmt: skip
OUTPUTS = sum(_WIDTHS.values())
COLUMNS = {
    name: slice(end - width, end)
    for (name, width), end in zip(_WIDTHS.items(), accumulate(_WIDTHS.values()), strict=True)
}
