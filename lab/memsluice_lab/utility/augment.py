"""Variations on labelled turns that keep their labels, so that style and length say nothing."""

import random
from collections.abc import Sequence
from dataclasses import replace

from memsluice.models.utility.features import SHORT_ANSWER_WORDS, question_in, tokens
from memsluice_lab.utility.examples import Example

_OPENERS = (
    "Oh, ", "Oh wow, ", "By the way, ", "Yeah, ", "Haha, ", "Well, ", "Honestly, ", "Anyway, ", "Hey, ", "Oh nice, ",
    "lol ", "btw ", "omg ", "ok so ", "Thanks, ", "Hmm, ", "Also ", "Actually, ", "Speaking of which, ",
    "That reminds me, ", "Speaking of food, ", "Speaking of travel, ", "Random, but ",
)  # fmt: skip
_PREAMBLES = (
    "Before we go on, ", "Just to check: ", "Quick question: ", "So that I can suggest something suitable, ",
    "One more thing, ", "Before I answer: ", "If you don't mind my asking, ", "To tailor this, ", "By the way, ",
    "To be safe, I should ask: ", "Before I recommend anything, ",
)  # fmt: skip
_CLOSERS = (" lol", " haha", " tbh", " btw", " lmao", " i think", " :)")
_PADDING = ("filler", "status")
_NAMES = ("Sam", "Ana", "Kofi", "Mei", "Luke", "Rosa", "Dev", "Kate", "Ivan", "Zoe", "Paul", "Jess")
_YES_OR_NO = (
    "yes", "yeah", "yep", "yup", "yea", "ya", "ye", "yh", "mhm", "uh huh", "sure", "ofc", "of course", "definitely",
    "absolutely", "totally", "correct", "indeed", "kinda", "kind of", "sort of", "no", "nope", "nah", "not really",
)  # fmt: skip
# After a personal question these are answers, whatever they were where they came from.
_ANSWER_WORDS = {*_YES_OR_NO, "not", "never", "course", "always", "maybe", "sometimes", "exactly", "true", "same"}


def variations(examples: Sequence[Example], rounds: int = 2) -> list[Example]:
    """Each English example in other settings and styles, and some of them joined to an empty turn."""
    chance = random.Random(0)
    english = [example for example in examples if example.english]
    questions = [example.previous for example in english if example.lasting and question_in(example.previous)]
    padding = [example.text for example in english if example.labels[0] in _PADDING and not example.previous]
    varied = [_restyled(_moved(example, questions, chance), chance) for example in english * rounds]
    answered = [
        _moved(replace(example, text=answer), questions, chance)
        for example in english
        if example.previous and " ".join(tokens(example.text)) in _YES_OR_NO
        for answer in chance.sample(_YES_OR_NO, 4)
    ]
    # With no question before it, a yes or a no says nothing.
    unasked = [replace(example, labels=("filler",), previous="") for example in answered[::2]]
    alone = [example for example in english if padding and not example.previous]
    padded = [_padded(example, chance.choice(padding), chance) for example in chance.sample(alone, len(alone) // 2)]
    return varied + answered + unasked + padded


def _padded(example: Example, padding: str, chance: random.Random) -> Example:
    """Mostly as a sentence of its own; else run on, as people type in a messenger."""
    first, second = (padding, example.text) if chance.random() < 0.6 else (example.text, padding)
    joined = f"{first}\n{second}" if chance.random() < 0.4 else f"{first.rstrip('.!')} {second}"
    labels = example.labels if example.lasting else (*example.labels, *_PADDING)
    return replace(example, labels=labels, text=joined)


def _moved(example: Example, questions: list[str], chance: random.Random) -> Example:
    """A turn means the same after a question that it ignores, and an answer however its question is led into."""
    words = tokens(example.text)
    if not example.previous and questions and len(words) > 2 and _ANSWER_WORDS.isdisjoint(words[:3]):
        return replace(example, previous=chance.choice(questions)) if chance.random() < 0.6 else example
    if len(words) > SHORT_ANSWER_WORDS:
        return replace(example, previous="")
    question = question_in(example.previous) if example.previous else ""
    if question and chance.random() < 0.4:
        return replace(example, previous=chance.choice(_PREAMBLES) + question[0].lower() + question[1:])
    return example


def _restyled(example: Example, chance: random.Random) -> Example:
    text = example.text
    if chance.random() < 0.3 and not text.lower().startswith("oh"):
        opener = chance.choice(_OPENERS)
        if not (example.previous and _ANSWER_WORDS.intersection(tokens(opener))):
            text = opener + text
    bare, mark = text.rstrip(".!?"), "?" if text.endswith("?") else ""
    style = chance.random()
    if style < 0.35:
        text = bare + (mark or "!")
    elif style < 0.45:
        text = f"{bare}, {chance.choice(_NAMES)}{mark or '!'}"
    elif style < 0.75:
        text = bare.lower().replace("'", "").replace(",", "") + (chance.choice(_CLOSERS) if style < 0.53 else "")
    else:
        text = bare + (mark or ".")
    return replace(example, text=text if text.strip() else example.text)
