"""Whether an English clause looks back or ahead, as far as its verbs show."""

from typing import Literal

import regex

from memsluice.text.sentences import sentence_ends

# "present" is a state, as in "my exam is on Friday". A habit, as in "I swim on Friday", has no tense.
Tense = Literal["past", "present", "future"]

IRREGULAR_PAST = """was were had did went got came saw took made ate ran met bought sold left began won lost gave found
    flew drove swam wrote spent paid broke fell felt told said sent built caught taught brought rode sang threw wore
    slept drank grew became kept held heard spoke chose drew woke forgot stood sat quit been gone done born seen taken
    given eaten written flown"""

_TIMETABLED = "start|begin|leave|arrive|turn|move|graduate|retire|expire"
_AFTER_I = "see|meet|go|get|pick|take|sit|finish|sign|present|travel|come|visit|return|land"
_INTENDS = "plan|hope|want|need|intend|have"
# The auxiliary sets the tense of these words, up to the next clause: "did I go", but "did I say I go".
_UNDER_AN_AUXILIARY = rf"""(?:did|was|were|had)(?:n['’]?t)?(?:\ (?:i|we|you|s?he|they|it))?
    (?:\ (?!(?:i|we|you|s?he|they|that|but|so|is|are|will|planning|hoping|and(?=\ (?-i:\p{{Ll}})))\b)
        \p{{L}}+(?:['’]s)?){{0,5}}
    \ (?:{_TIMETABLED}|{_AFTER_I}|{_INTENDS}|fly|due|excited)"""
_CUE = regex.compile(
    rf"""\b(?:
      (?P<future>will|won['’]?t|shall|gonna|wanna|going\ to|about\ to|upcoming|due|looking\ forward
        |might|should|let['’]s|see\ you|can['’]?t\ (?:wait|come|make)|(?:would|(?<=['’])d)\ (?:like|love)\ to
        |(?:{_INTENDS}|has|(?<=ve\ )got)s?\ to|plan(?:s|ning)?|hoping|gotta|remind|excited(?=\ (?:for|about))
        |(?:booked|planned|scheduled)(?!\ (?:the|it|them)\b)|(?<=ve\ )booked|postponed|rescheduled|(?<=been\ )invited
        |(?<=\bbut\ )(?:going|coming|leaving|flying)
        |(?:training|preparing|studying|saving|signed\ up|(?<!\b(?:had|my)\ )tickets?)\ for
        |(?<=\b(?:book|plan|schedule)(?:\ \p{{L}}+){{0,3}}\ )for
        |(?<=['’])ll|be\ (?:\p{{L}}+ed|gone|done|born)|(?<=\b(?:i|we)\ )(?:{_AFTER_I})
        |(?:am|is|are|im|(?<=['’])(?:m|re|s))\ (?:\p{{L}}+ly\ |also\ |not\ )?(?:\p{{L}}{{2,}}ing|off)
            (?:\ (?:(?:my|the|it)\ (?:\p{{L}}+\ )?)?(?:\p{{L}}+ed|done|taken))?
        |(?<!\b(?:the|my|our)\ )(?:{_TIMETABLED})s?|ends|opens|closes|fly|flies|renews|runs\ out)
    | (?P<present>(?:am|is|are|im|(?<=['’])(?:m|re))(?:\ (?:so\ |very\ |really\ )?\p{{L}}+ed)?|(?<=(?:it|that)['’])s
        |(?<=['’])s(?=\ on\ )|have\ (?:i|we)\ got|(?:have|has|(?<=['’])ve\ got)(?=\ (?:an?|my|the|to|two|on)\ ))
    | (?P<past>{_UNDER_AN_AUXILIARY}
        |(?:did|was|were|had|have|has)n['’]?t|{"|".join(IRREGULAR_PAST.split())}|(?<=\b(?:i|we)\ )(?:put|hit|cut|hurt)
        |(?<!\b(?:an?|the|my|some|of|very|so)\ )(?!hundred)\p{{L}}+[^\We]ed|back(?=\ in\ )
        |proud\ of|(?<=\b(?:recovering|sore|tired|exhausted)\ )(?:from|after))
    )\b""",
    regex.I | regex.X,
)
# A date of one's own birth that has no year is a birthday.
_HABIT = regex.compile(
    r"\b(?:every|each(?! other)|usually|always(?! \w+ed\b)|often|normally|typically|sometimes|weekly|monthly|yearly"
    r"|annually|used to|I was born(?=(?: \w+){0,3} $)|(?:is|are) open)\b",
    regex.I,
)
_REACH = 120


def tense_at(text: str, start: int, end: int) -> Tense | None:
    """The tense of the last verb before the span, else of the first one after it."""
    before, after = _sentence_around(text, start, end)
    cues = list(_CUE.finditer(before))
    cue = cues[-1] if cues else _CUE.search(after)
    if cue is None:
        return None
    return "future" if cue["future"] else "present" if cue["present"] else "past"


def tense_of(statement: str) -> Tense | None:
    return tense_at(statement, 0, 0)


def is_habit(text: str, start: int, end: int) -> bool:
    before, after = _sentence_around(text, start, end)
    return bool(_HABIT.search(before.rpartition(",")[2]) or _HABIT.search(after[:12]))


def _sentence_around(text: str, start: int, end: int) -> tuple[str, str]:
    offset = max(0, start - _REACH)
    ends = list(sentence_ends(text, offset, min(len(text), end + _REACH)))
    opening = max((at for at in ends if at <= start), default=offset)
    return text[opening:start], text[end : min((at for at in ends if at >= end), default=end + _REACH)]
