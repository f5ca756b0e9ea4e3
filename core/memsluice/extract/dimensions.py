"""A statement's time, place, reason, purpose and keywords. Each stays empty unless the words state it."""

from datetime import datetime

import regex

from memsluice.extract.keywords import keywords_of
from memsluice.text.date_words import CALENDAR_WORDS
from memsluice.text.dates import find_period
from memsluice.text.tense import Tense
from memsluice.text.terms import STOP_WORDS
from memsluice_schemas.memories import Dimensions

_NAME = r"(?:St\.?\ )?\p{Lu}[\p{L}-]++(?:\ (?:(?:of|de|del|upon|am)\ )?\p{Lu}[\p{L}-]++){0,3}+(?!['’]s)"
# Any other word makes the name an adjective: "at the Spanish class".
_AFTER_A_PLACE = r"(?:in|on|at|with|for|and|but|to|as|so|last|next|this|every|since|now|when|\w*day|tomorrow)\b"
_TRAVEL = (
    r"(?:mov(?:e|es|ed|ing)|relocat\w+|[ei]mm?igrat\w+|go(?:es|ing)?|went|been|fl(?:y|ies|ying|ew|ights?)|trips?"
    r"|travel\w*|dr(?:ive|iving|ove)|head(?:ed|ing)|off|back|came|coming|return\w*|train|visit|transferred)"
)
_NAMED_PLACE = regex.compile(
    rf"""\b(?:
        (?P<preposition>[Ii]n|[Aa]t|near|across|around|outside)
      | (?i:{_TRAVEL})\ (?:\p{{Ll}}+\ |(?:last|next|this)\ \w+\ )?(?:from\ {_NAME}\ )?to
      | (?i:I['’]?m|am|is|are|originally|comes?|back|[ei]mm?igrated)\ from
    )\ (?P<place>the\ {_NAME}(?!\ (?!{_AFTER_A_PLACE})\p{{Ll}})|{_NAME})""",
    regex.X,
)
# People are visited too, so this counts only when nothing else names a place.
_VISITED = regex.compile(rf"\b(?:visit(?:ed|ing)?|toured|explored) (?P<place>(?:the )?{_NAME})")
_TYPED_IN_LOWER_CASE = regex.compile(
    r"\b(?:(?:lives?|living|lived|based|born|grew up) (?P<preposition>in)|(?:mov(?:ed|ing)|fl(?:ying|ew)) to|i'?m from)"
    r" (?P<place>(?:new |san |los |st )?\p{Ll}{3,})"
    r"(?=$|[.,!?]| (?:now|last|next|in|on|with|for|and|but|since|tomorrow)\b)",
    regex.I,
)
_SETTING = regex.compile(
    r"""\b(?:at|in|to)\ (?P<place>(?:the|an?|my|our)\ (?:(?!to\b|of\b|in\b|at\b|and\b|for\b)\p{L}+\ ){0,2}?
      (?:beach|park|gym|office|library|museum|cinema|theat(?:re|er)|hospital|clinic|school|university|college|church
      |mosque|temple|restaurant|caf[eé]|pub|bar|market|mall|shop|store|studio|shelter|airport|station|hotel|lake|zoo
      |mountains|woods|forest|garden|farm|pool|stadium|gallery|cent(?:re|er)|bank|factory|bakery|countryside|coast))
      (?=$|[^\p{L}\ '’]|\ (?:in|on|at|with|for|and|but|to|as|so|last|next|this|every|near|today|yesterday|tomorrow)\b)
    | \bon\ (?P<place>Instagram|YouTube|TikTok|Twitch|Facebook|LinkedIn|Reddit|Discord|Zoom|Etsy|eBay|GitHub)\b""",
    regex.I | regex.X,
)
_NO_PLACE_AFTER = regex.compile(
    r"(?<=\b(?:interested|fluent|degree|major(?:ed|ing)?|masters?|master['’]s|phd|believe|invest\w*|good|bad|mad|angry"
    r"|look\w*|written|writ(?:e|ing)|cod(?:e|ing)|program\w*"
    r"|speciali[sz]\w+|reply|answer|respond|stock|shares) (?:me )?)",
    regex.I,
)
_NOT_PLACES = frozenset(
    """english spanish french german italian portuguese dutch russian chinese mandarin japanese korean arabic hindi
    python java javascript typescript rust excel markdown json celsius fahrenheit thanksgiving ramadan god fear peace
    love town person denial hope poverty""".split()  # noqa: SIM905
)
_CLAUSE = r"(?P<clause>[^.!?;,—\n]{3,200}+)(?![^.!?;,—\n])"
_REASON = regex.compile(
    r"\b(?:because(?: of)?|b?cuz|coz|bc|(?<=['’])cause|(?<!(?:is|are|am|['’]m) )due to|owing to"
    r"|(?:since|as)(?= (?:I['’]m|I am) )(?<!(?:long|soon|far|much|well) as)"
    rf"|porque|parce que|weil|perché|omdat|потому что|क्योंकि) {_CLAUSE}|因为(?P<clause>[^，。！？]{{2,100}})",
    regex.I,
)
_PURPOSE = regex.compile(
    rf"""\b(?:in\ order\ to|so\ as\ to|so\ that|so(?=\ (?:I|we|she|he|they)\ (?:can|could)\ )|afin\ de|чтобы)\ {_CLAUSE}
    | \bto\ (?<!\b(?:want|need|ask|told|tell|encourag|inspir|motivat)\w*(?:\ \w+){{1,3}}\ to\ )
        (?<=\b(?P<before>\p{{L}}+)\ to\ )(?=(?:relax|unwind|de-?stress|raise|celebrate|save|support|help|improve
        |learn|stay|keep|clear|lose|avoid|reduce|visit|practi[sc]e|prepare|promote|protect|honou?r|cope|pay|afford
        |escape|recharge)\b){_CLAUSE}
    | \bfor\ (?P<clause>work|business|charity|fun|an?\ (?:conference|wedding|funeral|job\ interview|holiday|vacation))
        (?=$|[.,!]|\ (?:this|next|last|on|in)\b)
    | \bsaving\ (?:up\ )?for\ {_CLAUSE} | 为了(?P<clause>[^，。！？]{{2,100}})""",
    regex.I | regex.X,
)
# After these, "to" completes the word and gives no aim: "I want to relax", "a way to relax".
_TAKES_INFINITIVE = regex.compile(
    r"""(?:want|need|like|love|hope|hoping|plan|plann|try|trie|start|decide|aim|learn|continue|tend|seem|wish|help|get
    |mean|promise|manage|forget|remember|struggle|prefer|choose|strive|wait|use)(?:s|d|ed|ing)?
    |going|have|has|had|got|able|in|here|there|enough|more|up|willing|proud|lucky|grateful|awesome|amazing
    |ways?|how|chance|time|ready|important|hard|tough|easy|nice|good|great|happy|glad|excited|keen|eager|determined|me|us
    |you|them|him|her|is|was|not|power|ability|opportunity|something|much|lot|reminder|motivated|inspired|best|place""",
    regex.I | regex.X,
)


def dimensions_of(statement: str, time: datetime, tense: Tense | None = None) -> Dimensions:
    """`time` is when the statement was said. `tense` places a date when no verb does."""
    found = find_period(statement, time, tense=tense)
    undated = f"{statement[: found.start]},{statement[found.end :]}" if found else statement
    place = named_place(statement) or _VISITED.search(undated) or _SETTING.search(statement)
    reason = _REASON.search(statement)
    return Dimensions(
        time=found.period if found else None,
        location=place["place"] if place else None,
        reason=reason["clause"].strip() if reason else None,
        purpose=_purpose(statement),
        keywords=keywords_of(undated),
    )


def named_place(statement: str) -> "regex.Match[str] | None":
    """The first place with a name, as the group "place"."""
    for pattern in (_NAMED_PLACE, _TYPED_IN_LOWER_CASE):
        for match in pattern.finditer(statement):
            first = match["place"].lower().removeprefix("the ").split()[0]
            is_other = first in CALENDAR_WORDS or first in _NOT_PLACES or first in STOP_WORDS
            if not is_other and not _NO_PLACE_AFTER.match(statement, match.start()):
                return match
    return None


def _purpose(statement: str) -> str | None:
    for match in _PURPOSE.finditer(statement):
        if not (match["before"] and _TAKES_INFINITIVE.fullmatch(match["before"])):
            return match["clause"].strip()
    return None
