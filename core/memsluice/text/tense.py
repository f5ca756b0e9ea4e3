"""Whether an English clause looks back or ahead, as far as its verbs show."""

from typing import Literal

import regex

# "present" is a state, as in "my exam is on Friday". A habit, as in "I swim on Friday", has no tense.
Tense = Literal["past", "present", "future"]

IRREGULAR_PAST = """was were had did went got came saw took made ate ran met bought sold left began won lost gave found
    flew drove swam wrote spent paid broke fell felt told said sent built caught taught brought rode sang threw wore
    slept drank grew became kept held heard spoke chose drew woke forgot stood sat quit been gone done born seen taken
    given eaten written flown"""

_CUE = regex.compile(
    rf"""\b(?:
      (?P<future>will|won['’]?t|shall|gonna|wanna|going\ to|about\ to|upcoming|due|expires?|looking\ forward
        |can['’]?t\ wait|(?:plan|hope|want|need|intend|have|has|got)s?\ to|plan(?:s|ning|ned)?|hoping|gotta|remind
        |booked|scheduled|postponed|rescheduled|signed\ up|(?:training|preparing|studying|saving)\ for
        |(?<=['’])ll|be\ (?:\p{{L}}+ed|gone|done|born)
        |(?<=\b(?:i|we)\ )(?:see|meet|go|get|pick|take|sit|finish|sign|present|travel|come|visit|return|land)
        |(?:am|is|are|im|(?<=['’])(?:m|re|s))\ (?:\p{{L}}+ly\ |also\ |not\ )?(?:\p{{L}}{{2,}}ing|off)
            (?:\ (?:(?:my|the|it)\ (?:\p{{L}}+\ )?)?(?:\p{{L}}+ed|done|taken))?
        |starts?|begins?|ends|leaves?|arrives?|opens|closes|turns?|moves?|fly|flies|graduates?|retires?|renews)
    | (?P<present>(?:am|is|are|im|(?<=['’])(?:m|re))(?:\ (?:so\ |very\ |really\ )?\p{{L}}+ed)?|(?<=(?:it|that)['’])s
        |(?:have|has|(?<=['’])ve\ got)(?=\ (?:an?|my|the|to|two)\ ))
    | (?P<past>(?:did|was|were|had)(?:n['’]?t)?(?:\ \p{{L}}+){{0,2}}?
            \ (?:start|begin|leave|arrive|move|fly|graduate|plan)
        |(?:did|was|were|had|have|has)n['’]?t|{"|".join(IRREGULAR_PAST.split())}
        |(?<!\b(?:an?|the|my|some|of|very|so)\ )(?!hundred)\p{{L}}+[^\We]ed|back(?=\ in\ ))
    )\b""",
    regex.I | regex.X,
)
_HABIT = regex.compile(
    r"\b(?:every|each|usually|always|often|normally|typically|sometimes|weekly|monthly|yearly|annually|used to)\b",
    regex.I,
)
_SENTENCE_END = regex.compile(r"[.!?]\s|\n")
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
    before = _SENTENCE_END.split(text[max(0, start - _REACH) : start])[-1]
    return before, _SENTENCE_END.split(text[end : end + _REACH])[0]
