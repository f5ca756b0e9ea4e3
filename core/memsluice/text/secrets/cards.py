"""Payment card numbers."""

from collections.abc import Iterator

import regex

from memsluice.text.secrets.rules import FLAGS, IS, Match, Rule, Span, always, words_before

_CARD = regex.compile(
    r"""(?<![A-Za-z\d_+]|\d[.-])(?P<secret>
        \d{13,19}+ | \d{4}(?P<gap>[\p{Zs}.–-]{1,3}+)(?:\d{6}(?P=gap)\d{4,5}+|\d{4}(?P=gap)\d{4}(?P=gap)\d{4})
    )(?![A-Za-z\d_]|[.-]\d{3})""",
    regex.VERBOSE,
)
_SECURITY_CODE = regex.compile(
    rf"""\b(?:cv[vc]2?(?:[ ]code)?|security[ ]code(?<=card.{{1,60}}))(?:{IS})?[ "']{{0,3}}(?P<secret>\d{{3,4}})\b""",
    FLAGS,
)
# Issuers' prefixes with their lengths: an IMEI passes the same checksum.
_ISSUER = regex.compile(r"(?:4\d|5[0-8]|2[2-7]|35|6\d)\d{14}|62\d{17}|3[47]\d{13}|3[068]\d{12}")
_LABEL_END = r"(?:[\W_]{0,3}(?:number|no|nr|id|code|is|was))*+[\W_]{0,4}$"
_CARD_LABEL = regex.compile(
    rf"(?:(?:credit|debit|bank|payment|my|^)[ _-]?card|\bvisa[ ]card|mastercard|amex){_LABEL_END}", FLAGS
)
_OTHER_LABEL = regex.compile(
    rf"""(?:\b(?:order|tracking|invoice|imei|serial|parcel|ticket|reference|ref|id|isbn|barcode|transaction|booking)
          | (?:loyalty|library|membership|sim)[ ]card){_LABEL_END}
      | \b[a-z]{{2}}\d\d[ ](?:[a-z]{{4}}[ ])?$ | ://\S*/$""",
    FLAGS,
)


def _card(match: Match) -> Iterator[Span]:
    digits = [int(digit) for digit in match["secret"] if digit.isdecimal()]
    checksum = sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    is_valid = checksum % 10 == 0 and _ISSUER.fullmatch("".join(map(str, digits)))
    before = words_before(match)
    # A mistyped card number is still nearly a card number.
    if _CARD_LABEL.search(before) or (is_valid and not _OTHER_LABEL.search(before)):
        yield *match.span("secret"), "card"


RULES: tuple[Rule, ...] = ((_CARD, _card), (_SECURITY_CODE, always("card")))
