"""A rule is a pattern, and a function that picks the secrets from a match. This is what rules share.

Keep every repetition bounded or possessive, so that the time stays linear in the text.
"""

from collections.abc import Callable, Iterable

import regex

Match = regex.Match[str]
# Where a secret starts and ends, and its kind.
Span = tuple[int, int, str]
Finder = Callable[[Match], Iterable[Span]]
Rule = tuple[regex.Pattern[str], Finder]

FLAGS = regex.VERBOSE | regex.IGNORECASE

# "for my bank", "I use everywhere", "(staging)". It leaves out "password manager" and "token limit".
WHICH = r"""(?:[ ](?:for|to|on|of|at|in|i|we|that|de|del|du|da|do|für|от|\([^\s)]{1,20}+\)?)
    (?:[ ][^\s:=]{1,40}+){0,5}?)??"""
IS = r"""(?P<link>[*"'`]{0,2}(?:
        [ \t]{0,12}+(?::=|=>|[:=：>]|是|为|為|は|는)
      | (?:[ ](?:now|still))?(?:['’]s|[ ](?:is|was|are|(?:will|should|might)[ ]be|to|es|est|ist|lautet|é|è))\b
        (?:[ ](?:now|still|just|actually|currently|simply|set[ ]to))?[:,]?
      | [ ](?:-|–|—|->)(?=[ ])
    )(?:\*\*(?=[ ]))?)"""

# Code, placeholders, links and sizes.
NOT_A_VALUE = regex.compile(
    r"""\[masked.* | [$%]\{?[A-Z_]+[}%]? | \$?[<{].*[>}] | \{\{.* | <[a-z]+ | [*•xX.]+
      | [A-Za-z_.]+[(\[](?:["'].*|\w*[)\]]?)
      | (?i:[a-z]+[._][a-z._]*(?:password|pwd|pass)[a-z_]*) | https?://.* | /[a-z]+/.*
      | \d{1,2}[-+](?:\d{1,3}|[a-z]+)? | \d{4}-\d\d-\d\d | (?i:1password|sha-?\d+|argon2\w*|base64|aes-?\d+)""",
    regex.VERBOSE,
)


def always(kind: str) -> Finder:
    return lambda match: [(*match.span("secret"), kind)]


def words_before(match: Match) -> str:
    return match.string[max(0, match.start() - 60) : match.start()]
