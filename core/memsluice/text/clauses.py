"""Finds where one sentence goes on to state a second, independent fact. When unsure it leaves the sentence whole."""

import regex

from memsluice.text.terms import terms

_LEAST_WORDS = 3
_LEAST_UNSPACED_CHARS = 4

_VERB = (
    r"(?:is|are|was|were|has|have|had|will|can|does|did|got|went|(?:is|are|was|has|does|did|wo|ca)n['’]?t|just|also"
    r"|\p{L}{2,}ed|lives|works|loves|likes|hates|plays|runs|teaches|studies|owns|drives|starts|goes|needs|keeps|turns"
    r"|expires|ends|speaks|wants|eats|takes|makes|comes|arrives|leaves|prefers|uses|does)"
)
_SPEAKER = r"(?:i(?:['’]?(?:m|ve)|['’](?:d|ll))?|we(?:['’](?:re|ve|d|ll))?)\s"
_OTHER = r"(?:s?he|they)(?:['’](?:s|re|ve|d|ll))?\s"
_OWNED = rf"(?:my|our)\s(?:[\p{{L}}'’-]{{1,30}}\s){{0,2}}?[\p{{L}}-]{{1,30}}(?:['’]s\s(?:an?|called|\p{{L}}{{1,20}}ing)|\s{_VERB})\b"
_ASIDE = r"(?:btw|by the way|oh and|anyways?|fyi)"
_JOINT = regex.compile(
    rf"""
      [,]?\s(?=(?:and|but|plus|also|and\salso),?\s(?:{_SPEAKER}|{_OTHER}|{_OWNED}))
    | [,]?\s(?=and\s(?:am|work\s(?:at|as|for|in)|live\s(?:in|with|near)|have\s(?:an?|two|three|four|\d)|speak|drive\san?|own\san?)\s)
    | ,\s(?=(?:i(?:['’]?m)?\s(?!think|guess|mean|hope|suppose|believe|know|swear|bet|reckon)|{_OWNED}))
    | [,]?\s(?={_ASIDE},?\s(?:{_SPEAKER}|{_OWNED}))
    | ;\s
    | [,]?\s(?=(?:und\sich|et\sj(?:e|['’])|y\s(?:soy|tengo|vivo|trabajo)|e\s(?:sono|ho|sou|tenho|moro)|en\sik|и\s(?:я|у\sменя))\b)
    | ，(?=(?:而且|另外|还有)?我) | ；
    """,
    regex.I | regex.X,
)
# The second half only makes sense with the first: a correction, a condition, reported speech, or a pronoun for a thing.
_ENDS_SOMETHING = regex.compile(
    r"\b(?:used to|sold|quit|left|stopped|gave up|given up|no longer|any ?more|any longer|switched|swapped|traded"
    r"|replaced|cancell?ed|dropped|ditched|got rid|broke up|moved out|resigned|was going to|was supposed to"
    r"|instead|meant|actually)\b",
    regex.I,
)
_OPEN_CLAUSE = regex.compile(
    r"\b(?:if|unless|when|whenever|while|although|though|because|cause|cuz|since|after|before|once|until|imagine|suppose"
    r"|wish|said|says|told|thinks|thought|as)\b|^\W*(?:being|having|with|for)\b|如果|因为|虽然|以前",
    regex.I,
)
_LEANS_BACK = regex.compile(
    r"\b(?:it|them|that|this one|one|so|either|now|again)\b(?!\s(?:morning|evening|day))", regex.I
)
_STATES = regex.compile(rf"\b(?:{_SPEAKER}|{_OTHER}|{_OWNED}|{_VERB}\b)", regex.I)
_PARTNER = regex.compile(r"(?:\b(?:my|our|both|between|you)\s(?:[\p{L}'’-]+\s?){0,2}|(?-i:\b\p{Lu}\p{Ll}+))$", regex.I)
_PREPOSITION_AND_NAME = regex.compile(
    r"\b(?:in|at|to|from|for|is|am|['’]?m|called|named|an?|on|of|near|with)\s(?:[\p{L}'’-]+\s?){1,3}$", regex.I
)
_UNSPACED = regex.compile(r"\p{Han}")


def clause_starts(sentence: str) -> list[int]:
    """Offsets at which an independent clause begins, after the first."""
    starts: list[int] = []
    joints = list(_JOINT.finditer(sentence))
    for number, joint in enumerate(joints):
        left = sentence[starts[-1] if starts else 0 : joint.start()]
        right = sentence[joint.end() : joints[number + 1].start() if number + 1 < len(joints) else None]
        if _independent(left, right, joint.group()):
            starts.append(joint.end())
    return starts


def _independent(left: str, right: str, joint: str) -> bool:
    if _unclosed(left) or _OPEN_CLAUSE.search(left):
        return False
    if _UNSPACED.search(left):
        return min(len(left), len(right)) >= _LEAST_UNSPACED_CHARS and "我" in left
    if regex.match(rf"{_ASIDE}\b", right, regex.I):
        return len(left.split()) >= _LEAST_WORDS
    if min(len(left.split()), len(right.split())) < _LEAST_WORDS or not (terms(left) and terms(right)):
        return False
    if _ENDS_SOMETHING.search(left) or _ENDS_SOMETHING.search(right) or _LEANS_BACK.search(right):
        return False
    if joint == "; " or not regex.match(r"(?:and|but|plus|also|i|my|our)\b|im\b", right, regex.I):
        return True
    # In "my wife and I went", the "and" joins two people.
    two_people = joint == " " and _PARTNER.search(left[-60:]) and not _PREPOSITION_AND_NAME.search(left[-60:])
    return bool(_STATES.search(left + " ")) and not (two_people and regex.match(r"and (?:i|my) ", right, regex.I))


def _unclosed(text: str) -> bool:
    return text.count("(") > text.count(")") or text.count('"') % 2 == 1 or text.count("“") > text.count("”")
