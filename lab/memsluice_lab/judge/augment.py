"""More pairs from the written ones, by changes whose effect on the label is known."""

import re
from itertools import permutations
from random import Random

from memsluice_lab.judge.templates import Filler, word_lists
from memsluice_lab.pairs.groups import Group, Pair

_OPENERS = (
    "{Oh,|By the way,|Well,|So|Yeah,|Actually,|Honestly,|FYI|Also,|Anyway,|Guess what,|Hey <name>,|And|But|Big news:}"
)
_UNREAL = (
    "{I dreamt that|Imagine if|Suppose|It's not true that|People wrongly assume|In the story I'm writing,|What if|"
    "Let's pretend|<name> joked that|Hypothetically, say|There's a false rumour that|In my video game|I wish}"
)
_DETAILS = (
    "{, thanks to <who>|, and so does <who>|, because of my <illness>|, which costs <money>| and I <likes> <liked>}"
)
_FIRST_PERSON = re.compile(r"(I|I'm|I've|My) ", re.IGNORECASE)
_PRESENT = re.compile(
    r"\bI ((?:also|still|really|usually|always|never|now|no longer|only) )?"
    r"(live|work|like|love|hate|enjoy|drive|own|use|play|take|speak|prefer|keep|run|eat|drink|support|get|need|want)\b",
    re.IGNORECASE,
)
_THIRD_PERSON = {"i'm": "@ is", "i am": "@ is", "i've": "@ has", "i have": "@ has", "i don't": "@ doesn't", "i": "@"}
_THIRD_PERSON |= {"i'd": "@ would", "i'll": "@ will", "my": "@'s", "me": "@"}
_PRONOUN = re.compile(rf"\b({'|'.join(sorted(_THIRD_PERSON, key=len, reverse=True))})\b", re.IGNORECASE)


def about(person: str, text: str) -> str:
    """A first-person statement, said of someone else."""
    text = _PRESENT.sub(lambda verb: f"@ {verb[1] or ''}{verb[2]}s", text)
    text = _PRONOUN.sub(lambda pronoun: _THIRD_PERSON[pronoun[0].lower()], text)
    return text.replace("@", person, 1).replace("@'s", "their").replace("@", person)


def implied_pairs(group: Group, random: Random) -> list[Pair]:
    """A sample of the pairs of a group's statements other than the written ones."""
    keeps, changes, repeats = (group.texts(label) for label in "KSM")
    pairs = []
    if keeps:
        pairs.append(Pair(random.choice(keeps), group.earlier, "K"))
    if not changes and not repeats:
        # One subject, talked about at length: nothing here ends anything else.
        others = list(permutations(keeps, 2))
        pairs += [Pair(*pair, "K") for pair in random.sample(others, len(others) // 3)]
    if repeats:
        repeat = random.choice(repeats)
        pairs += [Pair(repeat, random.choice(changes), "S")] if changes else []
        pairs += [Pair(repeat, random.choice(keeps), "K")] if keeps else []
        # A longer statement may add a detail, which a merge would hide.
        if len(group.earlier) <= 1.2 * len(repeat):
            pairs.append(Pair(repeat, group.earlier, "M"))
    return pairs


class Rewriter:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._words = word_lists()

    def vary(self, pair: Pair) -> Pair:
        earlier, later, label = pair
        personal = _FIRST_PERSON.match(earlier) and _FIRST_PERSON.match(later)
        chance = self._random.random()
        if personal and chance < 0.10:
            person = self._fill("{<name>|<name>|The user|<who>}")
            earlier, later = about(person, earlier), about(person, later)
        elif personal and label != "K" and chance < 0.15:
            first, second = self._fill("{<name>/<name2>|my <kin>/<name>}").split("/")
            earlier, later, label = about(first, earlier), about(second, later), "K"
        elif personal and label != "K" and chance < 0.19:
            later, label = about(self._fill("<who>"), later), "K"
        elif personal and label != "K" and chance < 0.22:
            earlier, label = about(self._fill("<who>"), earlier), "K"
        elif personal and label != "K" and chance < 0.25:
            later, label = f"{self._fill(_UNREAL)} {later}", "K"
        elif label == "M" and 0.25 <= chance < 0.31:
            later, label = f"{later.rstrip('.')}{self._fill(_DETAILS)}.", "K"
        elif chance > (0.8 if label == "M" else 0.98):
            later = f"{self._fill('<again>')} {later}"
        return Pair(self._retype(earlier), self._retype(later), label)

    def _retype(self, text: str) -> str:
        chance = self._random.random()
        if chance < 0.07:
            return f"{self._fill(_OPENERS)} {text}"
        if chance < 0.25:
            return text.rstrip(".!") + self._random.choice(["", "", "!", "."])
        return text

    def _fill(self, template: str) -> str:
        return Filler(self._words, self._random).fill(template)
