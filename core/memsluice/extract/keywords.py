"""A statement's noun phrases: the runs of words left between function words and common verbs."""

from collections.abc import Iterable

import regex

from memsluice.support.chunks import chunks
from memsluice.text.date_words import WEEKDAYS
from memsluice.text.tense import IRREGULAR_PAST
from memsluice.text.terms import STOP_WORDS

MAX_KEYWORDS = 8
_MAX_WORDS = 3
_MAX_CHARS = 40

_VERBS = """go get come see take make eat run meet buy sell leave begin lose give find fly drive spend pay feel
    tell say send bring wear grow become keep hold hear speak choose know think want need like love hate enjoy
    prefer live use try help start stop look seem mean let put ask believe hope wish own expire arrive learn
    teach remind stay share show create check remember wait miss appreciate inspire mention collect write read
    wanna gonna gotta visit move manage bake follow agree bet guess explore connect relax provide offer join
    continue understand realize set"""
_OTHERS = """really actually always never often usually sometimes still already ever even much many lot lots bit
    kind sort kinda thing things stuff something anything everything nothing someone anyone everyone way ways
    time times today yesterday tomorrow tonight ago last next week weeks weekend month months year years day
    days now soon later since anymore well yeah yes yep ok okay oh hey hi wow lol haha btw please thanks thank
    good great nice awesome amazing cool super pretty quite totally definitely sure maybe one ones two three
    four five every another though although however without within around across along among between against
    during under near towards toward via per than away back together else instead either whether might must may
    shall cannot im ive id dont cant didnt doesnt isnt wont whenever whatever etc plus yet almost enough less
    least better best few several each certain huge real special important happy fun thankfully couple currently
    cause cuz able getting going having making taking trying looking feeling coming giving keeping using seeing
    finding thinking moving starting living working flying planning hoping helping staying favourite favorite
    new image photo glad pic picture"""
_OTHER_LANGUAGES = """el la los las un una uno de del en y que mi mis es soy tengo por para con al se lo le les
    des du et je j l suis ai est mon ma mes dans pour avec sur pas ne une au à ich bin habe ist ein eine einen
    der das und mit mein meine meinen nicht zu von für seit auf dem den il di da e che sono ho mio mia non nel
    della è eu sou tenho meu minha um uma em na não com os ik ben heb een het mijn niet я и в на с у не мой моя
    меня мне что это по из к है हैं में का की के को से और मैं मेरा मेरी मेरे हूँ हूं ने पर था थी أنا في من على
    إلى"""
_NOT_NOUNS = (
    STOP_WORDS
    | {form for verb in _VERBS.split() for form in (verb, f"{verb}s")}
    | {*IRREGULAR_PAST.split(), *_OTHERS.split(), *_OTHER_LANGUAGES.split(), "goes", "tries", "teaches"}
    | {name for name in WEEKDAYS if name.endswith("day")}
)
# These are verbs after a subject and nouns elsewhere: "I work", "my work".
_SUBJECTS = frozenset(["i", "we", "you", "they", "he", "she", "also", "never", "always", "usually", "often", "don't"])
_VERB_ENDING = regex.compile(r"\p{Ll}{2,}[^e]ed|(?!family|assembly|butterfly)\p{Ll}{4,}ly|works|plays")
_TOKEN = regex.compile(
    r"(?P<unspaced>[\p{Han}]+|[\p{Katakana}ー]+|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+)|\p{Hiragana}+"
    r"|(?P<word>[[\p{L}\p{N}]--[\p{Han}\p{Katakana}]](?:[[\p{L}\p{N}\p{M}+#]--[\p{Han}\p{Hiragana}\p{Katakana}]]"
    r"|[-'’.@:](?=[\p{L}\p{N}]))*+)|\S",
    regex.V1,
)
_CHINESE_FUNCTION_WORDS = regex.compile(
    "我们|每[周天年月个].?|喜欢|已经|现在|[昨今明去][天年]|[我你他她的了是在和很也有对不私吗呢]"
)


def keywords_of(statement: str) -> tuple[str, ...]:
    runs: list[list[str]] = [[]]
    previous = ""
    for token in _TOKEN.finditer(statement):
        word = token.group()
        if token["unspaced"]:
            runs += [*([piece] for piece in _CHINESE_FUNCTION_WORDS.split(word) if piece), []]
        elif token["word"] and _is_content(word, previous):
            runs[-1].append(word.removesuffix("'s").removesuffix("’s"))
        elif runs[-1]:
            runs.append([])
        previous = word.lower()
    phrases = (" ".join(words) for run in runs for words in chunks(run, _MAX_WORDS))
    return distinct_keywords(phrase for phrase in phrases if len(phrase) <= _MAX_CHARS)


def distinct_keywords(phrases: Iterable[str]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for phrase in phrases:
        first.setdefault(phrase.casefold(), phrase)
    return tuple(first.values())[:MAX_KEYWORDS]


def _is_content(word: str, previous: str) -> bool:
    lower = word.lower().replace("’", "'")
    if word in ("New", "US", "IT"):
        return True
    if lower.partition("'")[0] in _NOT_NOUNS or lower.endswith("n't") or _VERB_ENDING.fullmatch(word):
        return False
    return previous not in _SUBJECTS or not word.islower()
