"""Turns a short answer and its question into one statement."""

import regex

from memsluice.extract.wording import is_personal, is_question, substance, trimmed
from memsluice.text.sentences import split_sentences

_MAX_WORDS = 8
_MAX_BARE_WORDS = 3
_MAX_UNSPACED_CHARS = 10
# A longer turn that asks something has a question mark.
_MAX_UNMARKED_CHARS = 100

_MARK = regex.compile("[?？؟]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Thai}]")
_ECHO = r"(?:I|we|it|s?he|they)(?: (?:do|did|am|are|is|have|was|can|does)|['’]m)"
_YES = regex.compile(
    r"(?:(?:yes+|yeah?|yep|yup|yah?|aye|sure|correct|indeed|of course|definitely|absolutely|that['’]?s right"
    rf"|{_ECHO})\b\W*+)++",
    regex.I,
)
_NO = regex.compile(rf"(?:(?:no+|nope|nah|never|none|not (?:really|at all)|{_ECHO}(?:n?['’]?t| not))\b\W*+)++", regex.I)
_OWN_SUBJECT = regex.compile(r"^(?:my|our|s?he|they|you|there|this|that)\b|\b(?:i|im|ive|we)\b|[我私]", regex.I)
_HAS_VERB = regex.compile(
    r"^it\b|\b(?:is|are|was|were|has|have|had|will|can|been|me|my|our)\b|(?:\w['’]re|here['’]s|ing['’]s) ", regex.I
)
_PLEASANTRY = regex.compile(
    r"(?:hey|hi|hello|thanks|thank you|thx|wow|congrats|sorry|lol|haha|hm+|good question)\b", regex.I
)
_MINE = regex.compile(r"(?:(?:with|for|at|to) )?my (?:\w+\W*|\w+ (?-i:\p{Lu})\w+\W*)", regex.I)
# These ask for nothing that a statement could hold.
_EMPTY_QUESTION = regex.compile(r"(?:(?:how|what) about |and )?(?:you|u|yourself)\W*|.*, (?:right|huh|eh)\?", regex.I)
_SHORTHAND = regex.compile(r"\b(?:u|ur|r)\b")
_SPELT_OUT = {"u": "you", "ur": "your", "r": "are"}
_IT_IS = regex.compile(
    r"^(?:(?:it['’]?s|it is)(?= (?!been)(?:\S+ ?){1,4}$)|that['’]d be|that would be|probably|definitely|just|mostly) ",
    regex.I,
)
_POLAR = regex.compile(r"(?P<verb>are|were|do|did|have|can|will) you (?:ever )?(?P<rest>.+)", regex.I)
_POLAR_FORMS = {
    "are": ("I am", "I am not"), "were": ("I was", "I was not"), "do": ("I", "I don't"), "did": ("I did", "I didn't"),
    "have": ("I have", "I have not"), "can": ("I can", "I can't"), "will": ("I will", "I won't"),
}  # fmt: skip
_COURTESY = regex.compile(
    r",? (?:(?:that )?(?:I|we) (?:should|need to|ought to)\b.*|by any chance|at all|then|please)$", regex.I
)
# A question that these words are in can't be turned round safely.
_TANGLED = regex.compile(r"\b(?:or|you|I|me|my|we|us|it|that|them|and)\b|[,;:]", regex.I)
_TANGLED_ANSWER = regex.compile(r"\b(?:but|too|same|though|depends|you)\b", regex.I)
_PREPOSITION = regex.compile(r"(?:in|at|on|near|from|for|with|by|to|since|outside|about|around)\b", regex.I)
# A question, the statement that it becomes, and the preposition that a bare answer needs.
_OPEN_QUESTIONS = [
    (regex.compile(question, regex.I), statement, preposition)
    for question, statement, preposition in (
        (r"(?:what|who|when|which)(?:['’]?s| is) your (?P<a>.+)", "My {a} is {answer}", ""),
        (r"(?:what|who|when|which) (?P<b>are|was|were) your (?P<a>.+)", "My {a} {b} {answer}", ""),
        (r"where do you (?P<a>live|stay)(?: now| these days)?", "I {a} {answer}", "in"),
        (r"where do you (?P<a>work|study|teach)(?: now| these days)?", "I {a} {answer}", "at"),
        (r"where are you (?P<a>based|living|staying|located)", "I am {a} {answer}", "in"),
        (r"where were you born", "I was born {answer}", "in"),
        (r"where did you grow up", "I grew up {answer}", "in"),
        (r"where are you from", "I am {answer}", "from"),
        (r"where does your (?P<a>.+) live", "My {a} lives {answer}", "in"),
        (r"what are you (?P<a>allergic to|studying|reading|working on|training for)", "I am {a} {answer}", ""),
        (r"what do you do for (?:work|a living)", "My job: {answer}", ""),
        (r"how old are you", "My age is {answer}", ""),
        (r"how old is your (?P<a>.+)", "My {a}'s age is {answer}", ""),
        (r"how many (?P<a>\w+) do you (?P<b>have|own)", "I {b} {answer} {a}", ""),
        (r"(?:what|which) (?P<a>[\w ]+) do you (?P<b>drive|play|speak|use|prefer|like|have|own|take|wear|support)",
         "The {a} I {b}: {answer}", ""),
        (r"(?:do you have |have you got |got )?any (?P<a>.+)", "My {a}: {answer}", ""),
    )
]  # fmt: skip


def question_for(answer: str, previous: str) -> str | None:
    """What the previous turn asks in its last three units. In a messenger, "shoe size" is a question too."""
    tail = previous[-600:]
    if len(tail) > _MAX_UNMARKED_CHARS and not _MARK.search(tail):
        return None
    units = [trimmed(tail[start:end]) for start, end in split_sentences(tail)[-3:]]
    if questions := [unit for unit in units if is_question(unit) and not _EMPTY_QUESTION.fullmatch(unit)]:
        return questions[-1]
    is_prompt = len(units) == 1 and len(units[0].split()) <= _MAX_BARE_WORDS + 1 and units[0][-1].isalnum()
    if is_prompt and not is_personal(units[0]) and substance(units[0], set()):
        return f"{units[0]}?" if len(answer.split()) <= _MAX_BARE_WORDS else None
    return None


def is_yes_or_no(answer: str) -> bool:
    return bool(_YES.fullmatch(answer) or _NO.fullmatch(answer))


def is_short_answer(answer: str) -> bool:
    """Whether the words mean little without their question."""
    if is_yes_or_no(answer):
        return True
    words = _IT_IS.sub("", trimmed(answer))
    if _UNSPACED.search(words) and len(words) > _MAX_UNSPACED_CHARS:
        return False
    if len(words.split()) > _MAX_WORDS or _PLEASANTRY.match(words) or answer.lower().startswith("thank"):
        return False
    is_noun_phrase = _MINE.fullmatch(words)
    return bool(is_noun_phrase) or not (_OWN_SUBJECT.search(words) or _HAS_VERB.search(words))


def joined(question: str, answer: str) -> str:
    """A plain statement where the question can be turned round safely; else the question, then the answer."""
    asked = _COURTESY.sub("", _SHORTHAND.sub(lambda word: _SPELT_OUT[word.group()], question.rstrip("?!. ")))
    statement = _polar(asked, answer) if is_yes_or_no(answer) else _open(asked, answer)
    return f"{statement}." if statement else f"{question} — {answer}"


def _polar(question: str, answer: str) -> str | None:
    match = _POLAR.fullmatch(regex.sub(r"^any ", "do you have any ", question, flags=regex.I))
    if not match or _TANGLED.search(match["rest"]):
        return None
    denied = bool(_NO.fullmatch(answer))
    rest = match["rest"] if denied else regex.sub(r"\bany( |(?=thing|one|where))", _some, match["rest"])
    return f"{_POLAR_FORMS[match['verb'].lower()][denied]} {_as_mine(rest)}"


def _open(question: str, answer: str) -> str | None:
    if regex.match(r"(?:no|not|nope|nah|none|never|nothing|nowhere|idk|dunno|why)\b", answer, regex.I):
        return None
    yes = _YES.match(answer)
    value = _IT_IS.sub("", trimmed(answer[yes.end() :] if yes else answer, capitalise=False)).rstrip(".! ")
    for pattern, statement, preposition in _OPEN_QUESTIONS:
        match = pattern.fullmatch(question)
        if not match or not value or _TANGLED_ANSWER.search(value) or _TANGLED.search(match.groupdict().get("a", "")):
            continue
        if "{answer} {a}" in statement and " " in value:
            return None
        if preposition and not _PREPOSITION.match(value):
            value = f"{preposition} {value}"
        return statement.format(answer=value, **{name: _as_mine(words) for name, words in match.groupdict().items()})
    return None


def _some(match: "regex.Match[str]") -> str:
    """ "Any pets" becomes "pets", and "anything" becomes "something"."""
    return "" if match[1] else "some"


def _as_mine(words: str) -> str:
    return regex.sub(r"\byour(?=self\b|\b)", "my", words)
