"""Replaces a pronoun with what it stands for, only where one reading is possible."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from memsluice.extract.dimensions import named_place
from memsluice.extract.names import could_be
from memsluice.extract.people import Person, people_in
from memsluice.text.tense import IRREGULAR_PAST
from memsluice.text.terms import STOP_WORDS

_PERSONAL = regex.compile(
    r"\b(?P<word>she|he|her|him|his|they)(?:['’](?P<verb>s|re|ll|d|ve)|(?<=s?he)(?P<verb>s))?\b", regex.I
)
_IT = regex.compile(
    r"""^(?:it(?:['’]?(?P<verb>s))?+)\b(?!(?:\ \w+){0,4}?\ (?:to|that|how|when|if|time|raining|snowing|while|be)\b)
    | (?<=^(?:I|we)\ (?:bought|got|use|keep|named|found|sold|ride|drive|play|built|made|finished|read)\ )it\b""",
    regex.I | regex.X,
)
_THING = regex.compile(
    r"""^(?:I|we)(?:['’]ve|\ have)?\ (?:just\ |recently\ |finally\ |also\ )?
      (?:bought|got|have|own|drive|ride|adopted|built|made|found|ordered|wrote|read|watched|joined|opened|attended|planted)
      \ (?:an?|the|this|my)\ (?P<thing>[\p{L}\d-]+(?:\ [\p{L}\d-]+){0,2}?)
      (?:\ (?:yesterday|today|recently|(?:last|this|on)\ \w+|\w+\ \w+\ ago))?[.!,]*$
    | ^(?P<own>(?:my|our)\ (?P<thing>[\p{L}-]+(?:\ [\p{L}-]+)?))\ (?:is|was|broke|arrived)(?:\ [\w-]+){0,2}[.!,]*$""",
    regex.I | regex.X,
)
_THERE = regex.compile(
    r"(?<=\b(?:(?P<motion>go|goes|going|went|moved?|moving|fly|flying|flew|drove|been)|live[sd]?|living|work(?:s|ed|ing)?"
    r"|stay(?:ed|ing)?|stud(?:y|ied)|grew up|born|met|teach) )there\b(?! for (?:me|you|us|her|him|them))",
    regex.I,
)
_ANY = regex.compile(r"\b(?:s?hes?|her|him|his|they|its?|there)\b", regex.I)
_SPELT_OUT = {"s": " is", "re": " are", "ll": " will", "ve": " have", "d": "'d", "": ""}
_PERFECT = regex.compile(r" (?:(?:just|always|never|already|also) )?(?:been|got|had|gone|done|taken|become|won)\b")
_PARTICIPLE = regex.compile(
    rf" (?:(?:just|always|never|already|also|\w+ly) )?(?:\w+(?:ed|en|wn)|{'|'.join(IRREGULAR_PAST.split())})\b"
)
_ADVERBS = """yesterday today tonight tomorrow last next every back home twice often sometimes daily weekly regularly
    recently lately soon later earlier anymore since"""
_AFTER_OBJECT = STOP_WORDS - {"own"} | set(_ADVERBS.split())
# The speaker's own name, the listener's, or the title of a book or a show.
_NOT_TALKED_ABOUT = regex.compile(
    r"""(?<=\b(?:i['’]?m|i\ am|my\ name(?:\ is|['’]s)|call\ me|hi|hey|hello|dear|thanks|thank\ you
        |read(?:ing)?|watch(?:ed|ing)?|listen(?:ed|ing)?\ to),?\ )
    | ^\w+,\ (?!(?:my|our|who)\b) | (?<=,\ )\w+[.!?]*$""",
    regex.I | regex.X,
)
_REACH = 3


@dataclass(frozen=True)
class Said:
    """An earlier sentence, with its own pronouns resolved where they could be."""

    text: str
    own: bool = True
    speaker: str | None = None


def has_pronoun(text: str) -> bool:
    return bool(_ANY.search(text))


def resolve(statement: str, earlier: Sequence[Said], speakers: set[str]) -> str:
    """`earlier` is oldest first. `speakers` are addressed, not talked about, so none of them is "he" or "she"."""
    if not earlier or not has_pronoun(statement):
        return statement
    return _there(_it(_personal(statement, earlier[-_REACH:], speakers), earlier[-1]), earlier[-1])


def _personal(statement: str, earlier: Sequence[Said], speakers: set[str]) -> str:
    pronoun = _PERSONAL.search(statement)
    if pronoun is None or people_in(statement[: pronoun.start()]):
        return statement
    word, rest = pronoun["word"].lower(), statement[pronoun.end() :]
    kinds = ("they",) if word == "they" else ("she" if word in ("she", "her") else "he", "either")
    # "They" is often nobody in particular, so it must open the statement and follow its antecedent at once.
    if word == "they" and (pronoun.start() or regex.search(r"\b(?:my|me)\b", rest[:25])):
        return statement
    for said in reversed(earlier[-1:] if word == "they" else earlier):
        people = [one for one in people_in(said.text) if one.kind in kinds and not _is_speaker(one, speakers)]
        if len({one.name or one.phrase for one in people}) > 1:
            break
        if people:
            name = _reference(people[0], said)
            if name is None or not _fits(people[0], kinds[0]):
                break
            if regex.match(r" name(?: is|['’]s) ", rest) and people[0].name:
                break
            following = rest.split()[0].strip(".,!?").lower() if rest.startswith(" ") and rest.strip() else "the"
            owns = word == "his" or (word == "her" and following not in _AFTER_OBJECT)
            # After a verb, "her" has two readings: "I gave her flowers", "I watered her flowers".
            if owns and word == "her" and not STOP_WORDS.issuperset(statement[: pronoun.start()].lower().split()[-1:]):
                break
            return _replaced(statement, pronoun, f"{name}'s" if owns else name)
    return statement


def _fits(person: Person, kind: str) -> bool:
    """Not if the name is plainly of the other gender, as in "Tom proposed. She said yes"."""
    first = (person.name or "").partition(" ")[0].rstrip(".")
    return kind == "they" or first in ("", "Dr", "Prof") or could_be(first, kind)


def _is_speaker(person: Person, speakers: set[str]) -> bool:
    """Nicknames count: "Mel" is Melanie."""
    name = person.name if person.phrase is None else None
    return name is not None and any(speaker.startswith(name) for speaker in speakers)


def _reference(person: Person, said: Said) -> str | None:
    """How the present speaker would name someone who was mentioned in `said`."""
    if person.phrase is None:
        return None if _NOT_TALKED_ABOUT.match(said.text, person.start) else person.name
    owner, _, relation = person.phrase.partition(" ")
    owner = owner.lower()
    if owner in ("my", "our") and not said.own:
        owner = f"{said.speaker}'s" if said.speaker else ""
    elif owner == "your":
        owner = "your" if said.own else "my"
    elif owner in ("a", "an", "this", "two", "three"):
        owner = "my" if said.own and regex.match(r"(?:I|we)(?: have|['’]ve got) ", said.text, regex.I) else "the"
    if owner in ("", "his", "her", "their") or (person.name and owner == "the"):
        return person.name
    return " ".join(filter(None, (owner, relation, person.name if person.kind != "they" else None)))


def _it(statement: str, previous: Said) -> str:
    pronoun = _IT.search(statement)
    thing = _THING.match(previous.text) if pronoun and previous.own else None
    if not pronoun or not thing or not STOP_WORDS.isdisjoint(thing["thing"].lower().split()):
        return statement
    return _replaced(statement, pronoun, f"{'my' if thing['own'] else 'the'} {thing['thing']}")


def _there(statement: str, previous: Said) -> str:
    there = _THERE.search(statement)
    place = named_place(previous.text) if there else None
    if not there or not place or named_place(previous.text[place.end() :]) or named_place(statement):
        return statement
    preposition = "to" if there["motion"] else "at" if (place["preposition"] or "").lower() == "at" else "in"
    return f"{statement[: there.start()]}{preposition} {place['place']}{statement[there.end() :]}"


def _replaced(statement: str, pronoun: "regex.Match[str]", name: str) -> str:
    rest, short = statement[pronoun.end() :], (pronoun["verb"] or "").lower()
    verb = _SPELT_OUT[short]
    if short == "s" and _PERFECT.match(rest):
        verb = " has"
    elif short == "s" and _PARTICIPLE.match(rest):
        verb = "'s"  # "she's moved" or "she's married": has or is
    if pronoun.start() == 0:
        name = name[0].upper() + name[1:]
    return f"{statement[: pronoun.start()]}{name}{verb}{rest}"
