"""Passwords and PINs that a text states. They have no form of their own, so the words around them decide."""

from collections.abc import Iterator

import regex

from memsluice.text.secrets.rules import FLAGS, IS, NOT_A_VALUE, WHICH, Match, Rule, Span, words_before

PASSWORD_WORDS = (
    r"pass[ ]?(?:word|phrase|code)|passw(?:d|ort)|kennwort|contraseña|mot[ ]de[ ]passe|senha|wachtwoord|hasło|пароль"
    r"|密码|密碼|パスワード|비밀번호"
)
PASSWORD_NAME = rf"(?:{PASSWORD_WORDS}|(?<![a-z])(?:pwd?|pin(?:[ ](?:code|number))?)|(?<=_)pass)"
_BARE = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}，。]"
_STATED_PASSWORD = regex.compile(
    rf"""(?<!\[masked[ ])(?P<name>{PASSWORD_NAME}|pass(?<=\b(?:user(?:name)?|login)\b.{{1,60}}))s?(?![a-z])
        (?:{WHICH}(?:[ ]from[ ](?P<old>\S{{1,100}}+))?{IS}(?![ ](?:my|the|our)[ ])\s{{0,3}}
          | [?,.]?[ ](?:it['’]?s[ ]|it[ ]is[ ])?)
        (?=(?:"(?P<secret>[^"\n]{{1,200}}+)" | '(?P<secret>[^'\n]{{1,200}}+)' | `(?P<secret>[^`\n]{{1,200}}+)`
            | [“‘«](?P<secret>[^”’»\n]{{1,200}}+)[”’»])(?P<quoted>)
          | (?P<secret>(?:(?!</){_BARE}){{1,200}}+)(?:[ ](?:and|or)[ ](?P<other>\S{{0,100}}[^\s.,;]))?)""",
    FLAGS,
)
_PASSWORD_FIRST = regex.compile(
    r"""(?<!\S)(?P<secret>\S{6,100}+)[ ](?:is|as)[ ](?:my|the|our|your)[ ](?:[\w-]{1,20}[ ])??password
        (?![ ](?:manager|hint|policy|reset|hash|field))""",
    FLAGS,
)
_URL_PASSWORD = regex.compile(r"://[^\s/:@]{0,100}+:(?P<secret>[^\s/]{1,200})@")
_CURL_PASSWORD = regex.compile(
    r"""[ ](?:-u|--user)[ ](?<=\bcurl\b.{1,200})[^\s:]{1,100}+:(?P<secret>[^\s"']{1,200}+)"""
)
_WORD = regex.compile(r"\p{L}[\p{Ll}\p{Lo}\p{M}'’-]*|\p{Lu}+")
# What people say about a password, as opposed to the password.
REMARK = regex.compile(
    r"""\p{L}{3,}(?:ed|[ai]ble|less|ive|ful|tory) | .{1,3} | (?:work|miss|expir|fail|annoy|chang|embarrass)ing
      | about|also|always|anymore|around|awful|bad|blank|broken|case-sensitive|click|common|complex|correct|crucial
      | different|easy|empty|enough|enter|essential|false|fine|forgotten|gone|good|great|hard|help|here|hidden
      | important|incorrect|insecure|invalid|known|long|lost|mine|necessary|never|none|null|okay|only|optional|over
      | please|private|public|random|ready|reset|right|safe|same|secret|secure|short|shown|simple|somewhere|step|stolen
      | string|strong|sufficient|that|there|this|true|undefined|under|unique|unknown|unsafe|valid|weak|what|wrong|your
      | incorrecta|incorreta|inválida|segura|falsch|abgelaufen|sicher|expiré|errata|sbagliata|неверный""",
    FLAGS,
)
_CHANGE = regex.compile(r"\b(?:chang|set|reset|updat|switch)", regex.IGNORECASE)
# One word, or a few and a number, where the clause ends: "is swordfish", but not "is giving me trouble".
_LAST_WORDS = regex.compile(
    r"""[\p{L}\p{M}'’-]{1,200}+(?:(?:[ ]\p{L}{3,20}+){0,2}[ ]\d{1,8}+)?!{0,9}+
        (?=[.,;)"]|(?<=!)|[ \t]{0,9}(?:[\r\n(–—-]|$)
          | [ ](?:and|but|so|if|because|for|which|though|in[ ]case|btw|by[ ]the[ ]way|please|now|just|can|could|i|it
                |remember|don['’]?t|thanks|lol|with[ ]a)\b)""",
    FLAGS,
)
_PHRASE = regex.compile(r"(?:(?!(?:the|an?|my|to|in|on|not|too|very|\p{L}+ed)\b)\p{L}{2,20}+[ ]?){3,12}+(?=[.,;!\n]|$)")


def _stated_password(match: Match) -> Iterator[Span]:
    if match["old"] and _looks_made_up(match["old"]):
        yield *match.span("old"), "password"
    start, value, link = match.start("secret"), match["secret"], (match["link"] or "").strip("*\"'` \t").lower()
    name, is_quoted = match["name"].lower(), match["quoted"] is not None
    before = words_before(match)
    if not is_quoted:
        value = value.rstrip(".,;?\"'") if "(" in value else value.rstrip(".,:;?)\"'")
    if not value or NOT_A_VALUE.fullmatch(value) or NOT_A_VALUE.fullmatch(match["secret"]):
        return
    if name.startswith("pin"):
        value = value.rstrip("!")
        # In India, a "PIN code" of six digits is a postcode.
        is_secret = value.isdigit() and 4 <= len(value) <= 8 and (name, len(value)) != ("pin code", 6)
    elif (
        link in ("", "are")
        or (link == "to" and not _CHANGE.search(before))
        or (link == "is" and before.endswith(" a "))
    ):
        is_secret = _looks_made_up(value) or (is_quoted and not REMARK.fullmatch(value))
    elif is_quoted:
        is_secret = True
    elif not _WORD.fullmatch(word := value.rstrip("!")):
        is_secret = len(value) >= 3 and any(map(str.isalnum, value))
    elif link == "=":
        is_secret = word.lower() not in ("none", "null", "nil", "true", "false", "undefined", "await", "new", name)
    elif name.endswith("phrase") and (phrase := _PHRASE.match(match.string, start)):
        value, is_secret = phrase[0].rstrip(), True
    elif words := _LAST_WORDS.match(match.string, start):
        value, is_secret = words[0], not REMARK.fullmatch(word)
    else:
        is_secret = False
    if is_secret:
        yield start, start + len(value), "password"
        if match["other"] and _looks_made_up(match["other"]):
            yield *match.span("other"), "password"


def _password_first(match: Match) -> Iterator[Span]:
    if _looks_made_up(match["secret"]):
        yield *match.span("secret"), "password"


def _login_password(match: Match) -> Iterator[Span]:
    if not NOT_A_VALUE.fullmatch(match["secret"]):
        yield *match.span("secret"), "password"


def _looks_made_up(value: str) -> bool:
    return len(value) >= 6 and any(map(str.isdigit, value)) and not NOT_A_VALUE.fullmatch(value)


RULES: tuple[Rule, ...] = (
    (_URL_PASSWORD, _login_password),
    (_CURL_PASSWORD, _login_password),
    (_STATED_PASSWORD, _stated_password),
    (_PASSWORD_FIRST, _password_first),
)
