"""Groups written as templates, so that one kind of change is seen with many names, values and wordings.

{a|b}       either                      <city>      an entry of a word list, the same throughout the group
%           a digit                     <city2>     another entry
~           the earlier statement       <tool.1>    the second /-separated part of an entry
~city       the same, with <city2>      <tool.1*>   that part, with its own choices made differently
"""

import re
from random import Random

from memsluice_lab.pairs.groups import DATA, Group, read_groups

_FOLDER = DATA / "pairs" / "templates"
_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"<([a-z]+)(\d?)(?:\.(\d))?(\*?)>")
_TRIES = 20

WordLists = dict[str, list[str]]


def word_lists() -> WordLists:
    lines = (line.partition(" = ") for line in (_FOLDER / "words.txt").read_text("utf-8").splitlines())
    return {name: entries.split("; ") for name, _, entries in lines}


class Filler:
    """Fills templates, and remembers what it put in each slot."""

    def __init__(self, words: WordLists, random: Random) -> None:
        self._words = words
        self._random = random
        self._slots: dict[tuple[str, str], tuple[str, list[str]]] = {}

    def fill(self, template: str) -> str:
        while _CHOICE.search(template):
            template = _CHOICE.sub(lambda choice: self._random.choice(choice[1].split("|")), template)
        return _SLOT.sub(self._slot, re.sub("%", lambda _: self._random.choice("123456789"), template))

    def _slot(self, slot: re.Match[str]) -> str:
        name, number, part = slot[1], slot[2], int(slot[3] or 0)
        if (name, number) not in self._slots:
            taken = [parts[0] for (other, _), (_, parts) in self._slots.items() if other == name]
            self._slots[name, number] = self._draw(self._words[name], 0, taken)
        entry, parts = self._slots[name, number]
        return self._draw([entry], part, [parts[part]])[1][part] if slot[4] else parts[part]

    def _draw(self, entries: list[str], part: int, taken: list[str]) -> tuple[str, list[str]]:
        for _ in range(_TRIES):
            entry = self._random.choice(entries)
            parts = Filler(self._words, self._random).fill(entry).split("/")
            if parts[part] not in taken:
                break
        return entry, parts


def fill_group(template: Group, words: WordLists, random: Random) -> Group:
    filler = Filler(words, random)

    def sentence(line: str) -> str:
        if line.startswith("~"):
            line = template.earlier.replace(f"<{line[1:]}>", f"<{line[1:]}2>")
        text = re.sub(r"\ba (?=[aeioAEIO])", "an ", filler.fill(line))
        return text[0].upper() + text[1:]

    return Group(
        template.topic, sentence(template.earlier), [(label, sentence(line)) for label, line in template.later]
    )


def template_groups(rounds: int, random: Random, name: str = "facts") -> list[Group]:
    words = word_lists()
    templates = read_groups(_FOLDER / f"{name}.txt")
    return [fill_group(template, words, random) for _ in range(rounds) for template in templates]
