"""Masks the secrets that people paste into chats, and leaves ordinary numbers and codes alone."""

from typing import Any

import regex

_KINDS = {"private_key": "private key", "api_key": "API key", "card": "card number", "password": "password"}
_MASKS = {kind: f"[masked {name}]" for kind, name in _KINDS.items()}

_PRIVATE_KEY = regex.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:(?!-----BEGIN).){0,20000}?-----END [A-Z ]{0,50}-----|(?:\s++[A-Za-z0-9+/=]{16,}+)*+)",
    regex.DOTALL,
)
_ISSUED_KEY = regex.compile(
    r"""(?<![\w-])(?:
        (?:sk|msk|gsk|xai|pplx)[-_](?=[\w-]{0,80}[A-Z\d][\w-]{0,80}[A-Z\d])[\w-]{20,}+
      | [sr]k_(?:live|test)_\w{10,}+ | whsec_\w{20,}+
      | (?:AKIA|ASIA)[A-Z\d]{16}\b
      | gh[pousr]_\w{30,}+ | github_pat_\w{30,}+ | glpat-[\w-]{20,}+
      | xox[abeprs]-[\w-]{10,}+
      | AIza[\w-]{35} | ya29\.[\w-]{20,}+
      | (?:hf|npm)_[A-Za-z\d]{30,}+ | pypi-[\w-]{50,}+
      | SG\.[\w-]{16,}+\.[\w-]{16,}+
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+
    )""",
    regex.VERBOSE,
)
_KEY_NAME = r"(?:(?:api|access|secret|auth|private)[ _-]?(?:key|token)|client[ _-]?secret|secret|token)"
_STATED_KEY = regex.compile(
    rf"""(?:{_KEY_NAME}["']?(?:\s{{0,3}}[:=]|\s+is\b:?)|\bbearer\b)\s{{0,3}}["'`]?
        \K(?=[\w+/=.-]{{0,200}}\d)(?=[\w+/=.-]{{0,200}}[a-z])[\w+/=.-]{{15,}}[\w+/=]""",
    regex.VERBOSE | regex.IGNORECASE,
)
_PASSWORD_NAME = (
    r"(?:pass(?:word|wd|phrase|code|wort)|(?<![a-z])pwd?|contraseña|mot[ ]de[ ]passe|senha|wachtwoord|hasło|пароль"
    r"|密码|密碼|パスワード|비밀번호|(?<![a-z])pin(?:[ ](?:code|number))?)"
)
_STATED_PASSWORD = regex.compile(
    rf"""(?P<name>{_PASSWORD_NAME})(?![a-z])["']?
        (?:[ ](?:for|to|on|of|at)(?:[ ][^\s:=]{{1,40}}){{1,4}}?(?=[ ](?:is|was)\b|[ ]?[:=]))?
        (?P<link>[ ]{{0,3}}(?::=|[:=：]|是|は)|(?:['’]s|[ ](?:is|was|to|es|est|ist|é|è))\b(?:[ ](?:now|still|just))?:?|[ ])
        [ ]{{0,3}}(?:["'`“‘](?P<quoted>[^"'`”’\n]{{1,100}})["'`”’]|(?P<bare>[^\s，。]{{1,200}})(?P<last>[ ]*(?:\n|$))?)""",
    regex.VERBOSE | regex.IGNORECASE,
)
_URL_PASSWORD = regex.compile(r"://[^\s/:@]{0,100}:\K[^\s/@]{1,200}(?=@)")
_CARD = regex.compile(
    r"(?<![\w.+-])(?:\d{13,19}|\d{4}([ .-])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{4}))(?![\w-]|\.\d)", regex.ASCII
)
# Issuers' prefixes with their lengths: an IMEI passes the same checksum.
_CARD_NUMBER = regex.compile(r"4(?:\d{12}|\d{15}|\d{18})|(?:5[0-8]|2[2-7]|35|6\d)\d{14}|3[47]\d{13}|3[068]\d{12}")
_OTHER_NUMBER = regex.compile(
    r"\b(?:order|tracking|invoice|imei|serial|parcel|ticket|reference|ref|id)\b(?:(?!card)[^\d.\n]){0,16}$", regex.I
)
# What people say about a password, as opposed to the password.
_REMARKS = frozenset(
    """bad blank broken changed compromised correct different empty expired expiring fine forgotten gone good here
    incorrect invalid leaked locked long lost mandatory missing needed new none null ok okay old optional private
    rejected required reset right safe saved secret secure set short simple stolen stored str string strong temporary
    there unchanged unknown updated valid weak what working wrong""".split()  # noqa: SIM905
)
_SECRET_FIELD = regex.compile(rf"(?:.*[_ -])?(?:(?P<password>{_PASSWORD_NAME})|{_KEY_NAME}|authorization)", regex.I)


def mask(text: str) -> str:
    """Masking a masked text changes nothing."""
    text = _PRIVATE_KEY.sub(_MASKS["private_key"], text)
    text = _STATED_KEY.sub(_MASKS["api_key"], _ISSUED_KEY.sub(_MASKS["api_key"], text))
    text = _CARD.sub(_mask_card, text)
    return _STATED_PASSWORD.sub(_mask_password, _URL_PASSWORD.sub(_MASKS["password"], text))


def mask_values(value: Any, name: str = "") -> Any:
    """Mask every string in a JSON value. A field named like a secret is one."""
    if isinstance(value, dict):
        return {key: mask_values(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_values(item, name) for item in value]
    if not isinstance(value, str):
        return value
    if field := _SECRET_FIELD.fullmatch(name):
        if field["password"]:
            return _MASKS["password"]
        if len(value) >= 16:
            return _MASKS["api_key"]
    return mask(value)


def masked_kinds(text: str) -> tuple[str, ...]:
    return tuple(kind for kind, placeholder in _MASKS.items() if placeholder in text)


def _mask_card(match: regex.Match[str]) -> str:
    digits = regex.sub(r"\D", "", match[0])
    checksum = sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    named_otherwise = _OTHER_NUMBER.search(match.string[max(0, match.start() - 30) : match.start()])
    return _MASKS["card"] if checksum % 10 == 0 and _CARD_NUMBER.fullmatch(digits) and not named_otherwise else match[0]


def _mask_password(match: regex.Match[str]) -> str:
    group = "quoted" if match["quoted"] else "bare"
    value = match["quoted"] or match["bare"].rstrip(".,;)?")
    if not value or value.startswith("[masked") or not _is_password(value, match):
        return match[0]
    start = match.start(group) - match.start()
    return match[0][:start] + _MASKS["password"] + match[0][start + len(value) :]


def _is_password(value: str, match: regex.Match[str]) -> bool:
    link = match["link"].strip()
    if match["name"].lower().startswith("pin"):
        return bool(link) and value.isdigit() and len(value) in (4, 5, 6)
    if match["quoted"]:
        return True
    word = value.rstrip("!")
    if len(value) < 4 or word.lower() in _REMARKS or "(" in value:
        return False
    plain_word = regex.fullmatch(r"\p{L}[\p{Ll}\p{Lo}\p{M}'’-]*|\p{Lu}+", word) is not None
    if not link:
        return not plain_word and any(map(str.isdigit, value)) and len(value) >= 6
    # A plain word is the password only when nothing follows it: "is swordfish", but not "is giving me trouble".
    ends_there = match["last"] is not None or match["bare"] != word
    return not plain_word or link[-1] in ":=：" or (ends_there and link != "to")
