"""Finds where one sentence goes on to state a second, independent fact. When unsure it leaves the sentence whole."""

import regex

from memsluice.text.terms import STOP_WORDS, terms

_LEAST_WORDS = 2
_LEAST_UNSPACED_CHARS = 4

_STATE_VERBS = "live work speak drive own love like hate play teach study keep prefer use run collect need enjoy"
_STATE = "(?:" + "|".join(_STATE_VERBS.split()) + ")"
_SINGULAR = rf"(?:is|has|{_STATE}s|teaches|studies|goes|does|starts|turns|expires|ends|wants|eats|takes|arrives|leaves)"
_VERB = rf"(?:{_SINGULAR}|live|are|was|were|have|had|will|can|did|got|went|just|\p{{L}}{{2,}}ed|\p{{L}}{{2,5}}n['’]t)"
_SPEAKER = r"(?:i(?:['’]?(?:m|ve)|['’](?:d|ll))?|we(?:['’](?:re|ve|d|ll))?)\s"
_OWNED = r"(?:my|our)\s(?:[\p{L}'’-]{1,30}\s){0,2}?[\p{L}-]{1,30}"
_OWNED_DOES = rf"{_OWNED}(?:['’]s\s(?:an?|called|in|on|\p{{L}}{{1,20}}ing)|\s{_VERB})\b"
_CLAUSE = (
    rf"(?:{_SPEAKER}|s?he(?:['’](?:s|d|ll))?\s|{_OWNED_DOES}"
    rf"|(?:(?-i:(?!It|Th)\p{{Lu}}\p{{Ll}}+)|the(?:\s\p{{L}}+){{1,2}})\s(?:is|lives|works)\s)"
)
_ASIDE = r"(?:btw|by\ the\ way|oh\ and|anyways?|fyi)"
_JOINT = regex.compile(
    rf"""
      (?P<aside>,?\s)(?={_ASIDE},?\s(?:{_SPEAKER}|{_OWNED_DOES}))
    | (?P<conjunction>,?\s)(?=(?:and\salso|and|but|plus|also),?\s{_CLAUSE})
    | (?P<shared>,?\s)(?=and\s(?:also\s)?(?:am|is|has|have|{_STATE}s?|teaches|studies
        |allergic|based|married)\s(?!of\b|is\b))
    | (?P<comma>,\s)(?=i(?:['’]?m)?\s(?!think|guess|mean|hope|suppose|believe|know|swear|bet|reckon)|{_OWNED_DOES})
    | (?P<run_on>\s)(?=(?-i:i['’]?m|i\s(?:am|live|work|have))\s)
    | ;\s(?!(?:it|they|that)\b)
    | ,?\s(?=(?:und\s(?:ich|meine?\s\w+\s(?:ist|heißt))|et\sj(?:e|['’])|y\s(?:soy|tengo|vivo|trabajo)
        |e\s(?:sono|ho|vivo|lavoro|sou|tenho|moro|trabalho)|en\sik|и\s(?:я|у\sменя))\b|और\s(?:मैं|मुझे)\s)
    | ，(?=(?:而且|另外|还有)?我) | ；
    """,
    regex.I | regex.X,
)
_SUBJECT = regex.compile(
    rf"""(?:(?P<who>i|we)(?:(?P<is>['’]?m|\sam|['’]re|\sare)|\s(?:have|{_STATE}))
      |(?P<who>s?he|{_OWNED}|(?-i:\p{{Lu}}\p{{Ll}}+))\s(?:(?P<is>is)|{_SINGULAR}))\s""",
    regex.I | regex.X,
)
_TAKES_A_VERB = regex.compile(r"\b(?:to|can|will|who|that|which|where|not|never)\b|n['’]t\b|ing\b.*,", regex.I)
_ENDS = regex.compile(
    r"\b(?:used to|sold|quit|left|stopped|gave up|given up|no longer|any ?more|swapped|traded|cancell?ed|dropped"
    r"|ditched|got rid|broke up|moved out|resigned|was going to|was supposed to|not|don['’]?t)\b",
    regex.I,
)
_REPLACES = regex.compile(r"^but\b|\b(?:now|bought|got|start(?:ed)?|joined|moved|switched|took up|went|new)\b", regex.I)
_NO_MORE = regex.compile(r"\b(?:any ?more|no longer)\b", regex.I)
_LEANS_BACK = regex.compile(r"\b(?:it|them|instead|either|(?:that|one|so)\W*$)\b", regex.I)
# What follows may still be inside a condition, a reason or reported speech.
_OPEN_CLAUSE = regex.compile(
    r"\b(?:if|unless|because|cause|cuz|although|imagine|suppose|pretend|wish|said|says|told|thinks?|thought|glad|hope)\b"
    r"|\b(?:when|whenever|while|since|after|before|once|until|as|so|that) (?:i|we|s?he|they|you|it)\b"
    r"|如果|因为|虽然|以前",
    regex.I,
)
_STATES = regex.compile(rf"\b(?:{_SPEAKER}|s?he\b|{_VERB}\b)|\w['’]s (?:an?|called|in|on) ", regex.I)
_ENDS_WITH_A_PERSON = regex.compile(r"(?r)(?:,|\b(?:and|but|so|between|both)) (?:my (?:\w+ )?)?\w+", regex.I)
_ENDS_WITH_A_NOUN_PHRASE = regex.compile(r"(?r)\b(?:the|this|that|every|all|any|one|only) (?:\w+ )?\w+", regex.I)
_LEADS_IN = frozenset("think guess know like mean sure said now today yeah well sorry lol honestly maybe means".split())  # noqa: SIM905
_HAN = regex.compile(r"\p{Han}")


def clause_starts(sentence: str) -> list[int]:
    """Offsets at which an independent clause begins, after the first."""
    starts: list[int] = []
    joints = list(_JOINT.finditer(sentence))
    for number, joint in enumerate(joints):
        left = sentence[starts[-1] if starts else 0 : joint.start()]
        following = (later.start() for later in joints[number + 1 :] if not later["run_on"])
        if _independent(left, sentence[joint.end() : next(following, None)], joint):
            starts.append(joint.end())
    return starts


def with_subject(clause: str, previous: str) -> str:
    """After "I live in Leeds", "and work nights" becomes "I work nights". Any other clause comes back as it is."""
    joint = _JOINT.match(f" {clause}")
    subject = _SUBJECT.match(previous) if joint and joint["shared"] else None
    if not subject:
        return clause
    rest = clause[len("and ") :]
    needs_verb = subject["is"] and rest.removeprefix("also ").startswith(("allergic", "based", "married"))
    return f"{subject.group()}{rest}" if needs_verb else f"{subject['who']} {rest}"


def _independent(left: str, right: str, joint: "regex.Match[str]") -> bool:
    if _HAN.search(left):
        return min(len(left), len(right)) >= _LEAST_UNSPACED_CHARS and "我" in left and not _OPEN_CLAUSE.search(left)
    words = left.split()
    if len(words) < _LEAST_WORDS or len(right.split()) < _LEAST_WORDS or _unclosed(left):
        return False
    if joint["aside"]:
        return True
    if joint["run_on"] and (words[-1].lower() in STOP_WORDS or words[-1].lower() in _LEADS_IN):
        return False
    if _OPEN_CLAUSE.search(left) or _LEANS_BACK.search(right) or _is_correction(left, right):
        return False
    if not (terms(left) and terms(right)):
        return False
    if joint["shared"]:
        return bool(_SUBJECT.match(left.removeprefix("and "))) and not _TAKES_A_VERB.search(left)
    if joint["run_on"] and _ENDS_WITH_A_NOUN_PHRASE.match(left):
        return False  # "the town i live in"
    if joint["conjunction"] == " " and _ENDS_WITH_A_PERSON.match(left):
        return False  # "it was sunny, so my wife and I went out"
    return joint.lastgroup is None or bool(_STATES.search(left))


def _is_correction(left: str, right: str) -> bool:
    """One half ends what the other replaces."""
    return bool((_ENDS.search(left) and _REPLACES.search(right)) or (_REPLACES.search(left) and _NO_MORE.search(right)))


def _unclosed(text: str) -> bool:
    return text.count("(") > text.count(")") or text.count('"') % 2 == 1 or text.count("“") > text.count("”")
