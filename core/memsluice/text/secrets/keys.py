"""Private keys and API keys: by their own form, or by what the text calls them."""

from collections.abc import Iterator

import regex

from memsluice.text.secrets.rules import FLAGS, IS, NOT_A_VALUE, WHICH, Match, Rule, Span, always

_PRIVATE_KEY = regex.compile(
    r"""(?P<secret>
        -----BEGIN[A-Z\d ]{1,30}PRIVATE[ ]KEY[A-Z ]{0,10}-----(?=[\s\S]{0,200}?[A-Za-z\d+/]{16})
        (?:(?:[^-]++|-(?!----))*+-----END[A-Z\d ]{1,50}-----
          | (?:(?:\s|\\[rn])*+(?:[A-Za-z\d+/=]{16,}+|(?:Proc-Type|DEK-Info):[ ]\S++))++)
      | AGE-SECRET-KEY-1[A-Z\d]{50,}+
    )""",
    regex.VERBOSE,
)
_SEED_PHRASE = regex.compile(
    rf"""(?:(?:seed|recovery)[ ]phrase|(?:wallet|my)[ ]mnemonic){WHICH}{IS}[\s"']{{0,4}}
        (?P<secret>[a-z]{{3,8}}(?:[ ][a-z]{{3,8}}){{11,23}})\b""",
    FLAGS,
)
_ISSUED_KEY = regex.compile(
    r"""(?<![\w-])(?P<secret>
        (?:sk|msk|gsk|xai|pplx|m0)[-_](?=[\w-]{0,80}?[A-Za-z\d]{16})[\w-]{20,}+
      | [sr]k_(?:live|test)_\w{10,}+ | sk-(?:proj|ant|svcacct)-[\w-]{16,}+
      | (?:whsec|gh[pousr]|github_pat|shpat|do[opr]_v1|lin_api|lsv2|ntn)_\w{20,}+
      | (?:glpat|GOCSPX|xox[abeprs]|xapp|tvly)-[\w-]{20,}+
      | (?:AKIA|ASIA)[A-Z\d]{16}\b | AIza[\w-]{30,}+ | ya29\.[\w.-]{20,}+
      | (?:hf|npm|r8)_[A-Za-z\d]{30,}+ | pypi-[\w-]{50,}+
      | SG\.[\w-]{16,}+\.[\w-]{16,}+ | \d{8,10}:AA[\w-]{30,}+
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+
      | (?<=hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]{24,}+
    )""",
    regex.VERBOSE | regex.ASCII,
)
KEY_NAME = r"(?:(?:api|access|secret|auth|private|account|signing|encryption|master)[ _-]?key|secret|token)"
_STATED_KEY = regex.compile(
    rf"""(?:(?P<name>{KEY_NAME}|(?<!public|publishable|primary|foreign|cache|idempotency)(?-i:_KEY)
                |\b(?:my|our)[ ](?:(?!public|primary)\w{{1,20}}[ ])?key)(?:{WHICH}{IS}|[ ])
          | \bbearer[ ] | authorization:[ ]basic[ ] | [?&]key=
        )\s{{0,3}}(?:["'`](?P<secret>[^\s"'`]{{8,}}+)|(?P<secret>[a-z\d_+/~-][a-z\d_+/=.~-]{{7,}}+))""",
    FLAGS,
)
_NAME_IN_CODE = regex.compile(r"[A-Za-z]{1,15}\d{0,4}(?:[_./-](?:[A-Za-z]{1,15}\d{0,4}|\d{1,4}))++")


def key_kind(name: str) -> str:
    return "private_key" if "private" in name.lower() else "api_key"


def _stated_key(match: Match) -> Iterator[Span]:
    key = match["secret"].rstrip(".")
    name = (match["name"] or "").lower()
    if len(key) < (8 if "api" in name and match["link"] else 16) or NOT_A_VALUE.fullmatch(key):
        return
    is_random = any(map(str.isdigit, key)) or len(regex.findall("[a-z][A-Z]", key)) > 5
    if is_random and any(map(str.isalpha, key)) and not _NAME_IN_CODE.fullmatch(key):
        yield match.start("secret"), match.start("secret") + len(key), key_kind(name)


RULES: tuple[Rule, ...] = (
    (_PRIVATE_KEY, always("private_key")),
    (_SEED_PHRASE, always("private_key")),
    (_ISSUED_KEY, always("api_key")),
    (_STATED_KEY, _stated_key),
)
