"""What the surface of a sentence shows: filler, questions and loose ends."""

import regex

from memsluice.text.terms import terms

_FILLER = regex.compile(
    r"""(?:
      (?:(?:ha){2,}h?|lol|lmao|omg|oh+|ah+|umm+|um(?=,)|uh+|hm+|ugh|wow|yeah|yep|yup|ok(?:ay)?|btw|fyi|tbh|ngl|anyways?
        |by\ the\ way|and|but|plus(?!\ size)|also|honestly|basically|as\ I\ (?:said|mentioned)(?:\ before|\ earlier)?
        |like\ I\ said|for\ the\ record|just\ so\ you\ know|to\ be\ honest|guess\ what
        |(?:please\ )?(?:remember|note)\ that(?=\ (?:I|my|we|our)\b)
        |(?:so|well|yes|hey|hi|thanks)(?=\ (?:I|im|my|we|our|btw|so|yeah|anyway)\b))(?![\w'’-])[\s,.!:;…–—-]*+
    | (?:so|well|yes|sure|right|cool|nice|great|hey|hi|hello|thanks|thank\ you|sorry|you\ know|I\ mean|aw+|totally
        |absolutely|definitely|ha)(?:,?\ (?-i:\p{Lu}\p{Ll}+))?(?:[,!:]|\ ?[–—]|\ -)++\s*+
    | [-*•]\s++ | \d{1,2}[.)]\s++
    )++""",
    regex.I | regex.X,
)
_TRAILING = regex.compile(
    r"(?r)(?:[\s,;，；]|(?<=\s)(?:lol|haha+|lmao|btw|tbh)\b"
    # A question that only marvels at what was just said.
    r"|(?<=, )(?:(?:can|would) (?:you|u) (?:believe|imagine)(?: it| that)?"
    r"|isn['’]?t that \w+|how \w+ is that)[?!]*+)++",
    regex.I,
)
_QUESTION_MARK = regex.compile(r"(?r)[?？؟][^\p{L}\p{N}]*")
_QUESTION_OPENING = regex.compile(
    r"(?:(?:what|where|when|who|why|how|which)(?:['’]?s| (?:(?!i |we )\w+ )?(?:is|are|r|do|does|did|can|should|would))"
    r"|(?:what|where|when|which|how) (?:\w+ )?(?:was|were) (?:you|u|your|ur)"
    r"|(?:do|did|are|r|were|have|can|could|would|will|should) (?:you|u|i|we)|is (?:it|there|that))\b[^.!]*$",
    regex.I,
)
_FIRST_PERSON = regex.compile(r"\b(?:i|im|ive|my|me|mine|we|our|us)\b", regex.I)
_SECOND_PERSON = regex.compile(r"\b(?:you|your|ur)\b", regex.I)
# An opening verb has an unsaid "I": "Been reading the book you lent me".
_SPEAKER_OR_THEIRS = regex.compile(
    r"\b(?:i|im|ive|my|we|our|s?he|his|her)\b|\d|^(?:been|just|got|went|took|made|saw|bought|\w+ed)\b", regex.I
)
_CONTINUATION = regex.compile(
    r"(?:in|at|on|to|for|from|with|near|since|until|because|cause|cuz|bc|and|or|which|called|named|next|last|tomorrow"
    r"|yesterday|around|by|about|after|before|without)\b",
    regex.I,
)
_OWN_CLAUSE = regex.compile(r".*?\b(?:i|im|ive|we|s?hes?|they|it|is|are|was|were|has|have)\b", regex.I)
_LOOSE_END = regex.compile(
    r"(?r)\b(?:the|an?|my|our|to|in|at|for|from|with|and|but|because|is|are|is called|named|of|about)(?:\.{2,}|…|:)?",
    regex.I,
)
# A sentence made only of these is pleasant, and tells nothing.
_VAGUE = frozenset(
    terms(
        """really truly definitely totally always even still much many lot lots ton bit well yeah yes hey hi thanks
        thank great good nice cool awesome amazing incredible wonderful beautiful special fun super pretty real huge
        big best better important essential positive tough hard happy glad excited exciting grateful thankful lucky
        proud inspiring inspired rewarding fulfilling motivated motivating powerful meaningful make made give gave
        given get got go going keep kept feel felt mean meant bring brought remind see seen seeing seem look show
        shown help know think thought let take come want can't wait appreciate cherish thing stuff something
        everything anything everyone people others life world way time moment experience journey difference impact
        joy happiness hope strength support together like love sure ok okay since last spoke talked chatted happened
        here check one"""
    )
)


def trimmed(sentence: str, *, capitalise: bool = True) -> str:
    """Without the filler around it. A sentence that is all filler stays as it is."""
    filler, trailing = _FILLER.match(sentence), _TRAILING.match(sentence)
    start = filler.end() if filler else 0
    core = sentence[start : trailing.start() if trailing else None]
    if not core:
        return sentence
    first = core.split(maxsplit=1)[0]
    return core[0].upper() + core[1:] if capitalise and start and first.islower() and "." not in first else core


def substance(sentence: str, names: set[str]) -> int:
    """How many of its words could tell something. The `names` of those in the dialogue are mostly greetings."""
    telling = set(terms(sentence)) - _VAGUE
    return sum(len(term) < 3 or not any(name.lower().startswith(term) for name in names) for term in telling)


def is_question(sentence: str) -> bool:
    return bool(_QUESTION_MARK.match(sentence) or _QUESTION_OPENING.match(sentence))


def is_personal(sentence: str) -> bool:
    return bool(_FIRST_PERSON.search(sentence))


def is_addressed(sentence: str) -> bool:
    """Whether it is about the listener and not the speaker."""
    return bool(_SECOND_PERSON.search(sentence)) and not _SPEAKER_OR_THEIRS.search(sentence)


def breaks_off(sentence: str) -> bool:
    """As in "my sister is moving to"."""
    return bool(_LOOSE_END.match(sentence))


def completes(begun: str, rest: str) -> bool:
    """Whether `rest` supplies what `begun` broke off before."""
    return breaks_off(begun) and (begun.endswith("because") or not _OWN_CLAUSE.match(trimmed(rest)))


def continues(sentence: str) -> bool:
    """Whether it reads as the rest of an earlier sentence, as "in lisbon" does."""
    opening = _CONTINUATION.match(sentence)
    if not opening:
        return False
    gives_reason = opening.group().lower() in ("because", "cause", "cuz", "bc", "which")
    return gives_reason or (not _OWN_CLAUSE.match(sentence) and len(sentence.split()) <= 8)
