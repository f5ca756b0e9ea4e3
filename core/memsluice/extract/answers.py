"""Turns a short answer and its question into one statement."""

import regex

from memsluice.text.sentences import split_sentences
from memsluice.text.wording import ends_in_question

_QUESTION_CHARS = 600
# In a messenger, a turn this short may ask without a question mark.
_UNMARKED_CHARS = 80

_ECHO = r"(?:I|we|it|s?he|they)(?: (?:do|did|am|are|is|have|was|can|does)|['’]m)"
_YES = regex.compile(
    r"(?:(?:yes+|yeah?|yep|yup|yah?|aye|sure|correct|indeed|of course|definitely|absolutely|that['’]?s right"
    rf"|{_ECHO})\b\W*+)++",
    regex.I,
)
_NO = regex.compile(rf"(?:(?:no+|nope|nah|never|none|not (?:really|at all)|{_ECHO}(?:n?['’]?t| not))\b\W*+)++", regex.I)
# These ask for nothing that a statement could hold.
_EMPTY_QUESTION = regex.compile(r"(?:(?:how|what) about |and )?(?:you|u|yourself)\W*|.*, (?:right|huh|eh)\?", regex.I)
_LEAD_IN = regex.compile(r"^(?:(?:and|so|ok(?:ay)?|also|btw|by the way|one more thing|first)\b\W+)+", regex.I)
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


def question_in(previous: str) -> str | None:
    """What a turn asks in its last three sentences."""
    ending = previous[-_QUESTION_CHARS:]
    sentences = [ending[start:end] for start, end in split_sentences(ending)[-3:]]
    if questions := [one for one in sentences if ends_in_question(one) and not _EMPTY_QUESTION.fullmatch(one)]:
        return _LEAD_IN.sub("", questions[-1])
    return f"{sentences[-1].rstrip('.:')}?" if sentences and len(ending) <= _UNMARKED_CHARS else None


def _is_yes_or_no(answer: str) -> bool:
    return bool(_YES.fullmatch(answer) or _NO.fullmatch(answer))


def joined(question: str, answer: str) -> str:
    """A plain statement where the question can be turned round safely; else the question, then the answer."""
    asked = _COURTESY.sub("", _SHORTHAND.sub(lambda word: _SPELT_OUT[word.group()], question.rstrip("?!. ")))
    statement = _polar(asked, answer) if _is_yes_or_no(answer) else _open(asked, answer)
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
    value = _IT_IS.sub("", answer[yes.end() :] if yes else answer).rstrip(".! ")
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
