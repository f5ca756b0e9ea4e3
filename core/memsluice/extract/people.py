"""The people and pets that an English sentence mentions."""

from dataclasses import dataclass, replace
from typing import Literal

import regex

from memsluice.extract.names import looks_like_a_name
from memsluice.text.date_words import CALENDAR_WORDS
from memsluice.text.terms import STOP_WORDS

Kind = Literal["she", "he", "either", "they"]

_RELATIONS: dict[Kind, str] = {
    "she": """mother mum mom mama mommy mummy sister sis daughter wife girlfriend gf fiancée fiancee aunt auntie niece
        grandmother grandma granny gran nan nana granddaughter stepmother stepmom stepdaughter landlady girl
        woman lady""",
    "he": """father dad papa daddy brother bro son husband hubby boyfriend bf fiancé uncle nephew grandfather grandpa
        grandad granddad grandson stepfather stepdad stepson boy man guy""",
    "either": """friend buddy pal mate neighbour neighbor colleague coworker co-worker boss manager supervisor partner
        spouse fiance cousin roommate flatmate housemate teacher tutor professor mentor coach trainer doctor dentist
        therapist landlord client student classmate teammate assistant intern ex kid child baby toddler twin sibling
        youngest eldest oldest cofounder co-founder accountant lawyer nanny vet advisor instructor nurse surgeon
        plumber electrician mechanic builder cleaner waiter dog puppy pup cat kitten kitty horse rabbit parrot hamster
        turtle tortoise snake pet""",
    "they": """parents kids children sons daughters brothers sisters siblings friends neighbours neighbors colleagues
        coworkers grandparents grandchildren grandkids cousins twins in-laws students roommates flatmates dogs cats pets
        puppies pups kittens turtles snakes""",
}
_KIND_OF = {word: kind for kind, words in _RELATIONS.items() for word in words.split()}
_RELATION = "|".join(sorted(_KIND_OF, key=len, reverse=True))
_TITLE = r"(?:Dr|Mr|Mrs|Ms|Prof)\.?\ "
_NAME = rf"(?-i:(?:{_TITLE})?\p{{Lu}}\p{{Ll}}++(?:[\ -]\p{{Lu}}\p{{Ll}}++)?+)"
# With a name after it, any word like "plumber" or "schoolmate" is a person.
_ROLE = r"(?!older|newer|computer|router|printer|silver)\p{L}{2,}(?:er|or|ist|ian|mate|friend|man|son)"
_BEFORE_A_NAME = r"""(?:with|met|saw|told|asked|married|dating|named|called|texted|invited|rang|phoned|emailed|helped
    |visited|and|name\ is|name['’]s|(?:ran|bumped)\ into|(?:talk\w*|spoke|speaking|chatt\w+|wrote|engaged|married)\ to
    |(?:heard|call|letter|message|email)\ from)"""
_HUMAN_VERB = r"""(?:(?:just|also|recently|finally)\ )?(?:came|said|says|told|lives|lived|works|called|rang|texted|got
    |started|moved|visited|loves|likes|hates|wants|asked|gave|bought|went|plays|teaches|studies|turned|joined|quit|left
    |invited|wrote|stopped\ by|dropped\ by|has\ an?|from\ work|and\ I
    |is\ (?:my|our|an?|allergic|coming|visiting|moving|learning|getting|staying))\b"""
_MENTION = regex.compile(
    rf"""\b(?:
      (?:(?P<name>{_NAME})(?:,(?=\ my\ [\p{{L}}\ -]{{3,30}},)|\ is)\ )?
      (?P<phrase>(?P<owner>my|our|your|an?|the|this|his|her|their|two|three)
        \ (?:(?!(?:{"|".join(sorted(STOP_WORDS))})\ )[\p{{L}}\d'’-]+\ ){{0,2}}?
        (?P<relation>{_RELATION}|{_ROLE}(?=,?\ {_NAME}))(?:-in-law)?)(?![\p{{L}}-]|['’]s\ (?:{_RELATION})\b)
      (?!\ (?:appointment|appt|visit|bill|food|shower|group|job|role|position|training|course|loan|card|id|number)s?\b)
      (?:(?:,|['’]s\ name\ is|,?\ (?:is\ |who['’]s\ )?(?:called|named)|\ is(?=\ {_TITLE}))?\ (?P<name>{_NAME})
        |\ (?:is\ )?(?:called|named)\ (?P<name>\p{{L}}+)|\ (?P<name>(?-i:\p{{Ll}}{{3,}}))(?=\ {_HUMAN_VERB}))?
    | (?<=\b{_BEFORE_A_NAME}\ )(?P<name>{_NAME})
    | (?P<name>{_NAME})(?=\ {_HUMAN_VERB})
    | (?={_TITLE}(?-i:\p{{Lu}}))(?P<name>{_NAME})
    )""",
    regex.I | regex.X,
)
_OPENING_WORDS = """today yesterday tomorrow tonight life work nature music art everyone everything someone something
    nobody nothing people things yeah yes well wow hey thanks recently finally lately actually also still never always
    really even already one sure last next oh let family time"""
_NOT_NAMES = STOP_WORDS | (CALENDAR_WORDS - {"april", "june", "jan"}) | set(_OPENING_WORDS.split())
_WORD = regex.compile(r"(?<!\b(?:in|at|near|an?|the) |['’-])\b\p{L}\p{Ll}{1,19}\b(?!-)")
_NAME_FOLLOWS = regex.compile(r",? (?:is )?")
_DESCRIBES = regex.compile(r"(?<=\b(?:is|was|as|am|['’][sm]) )an? ", regex.I)
_NOT_THE_SUBJECT = regex.compile(r",? (?:and|&) (?:I|me)\b", regex.I)
_COULD_BE_A_THING = regex.compile(r" (?:is an?|has an?|got|started|went|left|gave|turned|came|works)\b")
_OPENING = regex.compile(r"(?:(?:yesterday|today|tomorrow|recently|now|(?:last|next|this|on|in) \w+),? )?", regex.I)


@dataclass(frozen=True)
class Person:
    start: int
    end: int
    kind: Kind
    name: str | None
    phrase: str | None
    """As it was said, such as "my older sister". The husband of "Ada's husband" has neither name nor phrase."""


def people_in(sentence: str) -> list[Person]:
    """Two people who are joined by "and" are also one "they"."""
    people: list[Person] = []
    for person in sorted(_with_bare_names(sentence), key=lambda one: one.start):
        last = people[-1] if people else None
        if last and person.name and not person.phrase and _is_named_by(last, sentence[last.end : person.start]):
            people[-1] = replace(last, end=person.end, name=" ".join(filter(None, (last.name, person.name))))
        elif not (last and _DESCRIBES.match(sentence, person.start)):
            people.append(person)
    if len(people) != 2 or sentence[people[0].end : people[1].start] != " and ":
        return people
    first, second = people
    is_not_theirs = second.phrase and not second.phrase.lower().startswith(("his ", "her "))
    if not first.phrase and (is_not_theirs or first.kind == "they"):
        return people
    words = f"{sentence[first.start : first.end]} and {sentence[second.start : second.end].removeprefix('my ')}"
    words = words.replace(",", "")
    both = Person(first.start, second.end, "they", *((None, words) if first.phrase else (words, None)))
    return [both] if first.kind == "they" else [first, second, both]


def _introduced(sentence: str) -> list[Person]:
    """Those whom the words around them show to be people."""
    people = []
    for match in _MENTION.finditer(sentence):
        names = [name for name in match.captures("name") if _is_name(name)]
        if names or match["phrase"]:
            kind = _KIND_OF.get((match["relation"] or "").lower(), "either")
            people.append(Person(*match.span(), kind, names[-1] if names else None, match["phrase"]))
    return people


def _with_bare_names(sentence: str) -> list[Person]:
    introduced = _introduced(sentence)
    has_capitals = not sentence[1:].islower() or sentence.endswith(".")
    people = list(introduced)
    for word in _WORD.finditer(sentence):
        if any(one.start <= word.start() < one.end for one in introduced):
            continue
        if kind := _KIND_OF.get(word[0].lower()):
            people.append(Person(*word.span(), kind, None, None))
        elif not (has_capitals and word[0].islower()) and _is_name(word[0]) and looks_like_a_name(word[0]):
            people.append(Person(*word.span(), "either", word[0], None))
    return people


def _is_named_by(person: Person, gap: str) -> bool:
    """Whether a name that follows the gap is the person's own, as in "my friend is Oona" or a surname."""
    return gap == " " or (person.name is None and bool(_NAME_FOLLOWS.fullmatch(gap)))


def _is_name(words: str) -> bool:
    may_be_a_verb = len(words) > 5 and words.endswith(("ing", "ed"))
    return words.split()[0].lower() not in _NOT_NAMES and (not may_be_a_verb or looks_like_a_name(words.lower()))


def subject_of(statement: str, speaker: str | None) -> str | None:
    """Who the statement is about: the person that it opens with, else the speaker."""
    opening = _OPENING.match(statement)
    at = opening.end() if opening else 0
    if not _MENTION.match(statement, at):
        return speaker
    person = next((one for one in _introduced(statement) if one.start == at), None)
    if person is None or _NOT_THE_SUBJECT.match(statement, person.end):
        return speaker
    if person.name and (person.phrase or not _COULD_BE_A_THING.match(statement, person.end)):
        return person.name
    owner, _, relation = (person.phrase or "").partition(" ")
    if owner.lower() not in ("my", "our"):
        return speaker
    return f"{speaker}'s {relation}" if speaker else f"my {relation}"
