"""Masks the secrets that people paste into chats, and leaves ordinary numbers and codes alone."""

from typing import Any

import regex

from memsluice.text.secrets import cards, keys, passwords
from memsluice.text.secrets.keys import KEY_NAME, key_kind
from memsluice.text.secrets.passwords import PASSWORD_NAME, PASSWORD_WORDS
from memsluice.text.secrets.rules import Finder

_KINDS = {"private_key": "private key", "api_key": "API key", "card": "card number", "password": "password"}
_MASKS = {kind: f"[masked {name}]" for kind, name in _KINDS.items()}
# Most turns hold none of these, and need no closer look.
_HINT = regex.compile(rf"\d\d\d|[!-~]{{16}}|@|curl|api|pass|pw|seed|recovery|mnemonic|{PASSWORD_WORDS}")
_SECRET_FIELD = regex.compile(rf"(?:(?P<password>{PASSWORD_NAME})|{KEY_NAME}|authorization)$", regex.IGNORECASE)
_ID_FIELD = regex.compile(r"(?:_id|[a-z]I[dD])s?$")
_RULES = (*keys.RULES, *cards.RULES, *passwords.RULES)
_MAX_ROUNDS = 5


def mask(text: str) -> str:
    """Masking a masked text changes nothing."""
    if not _HINT.search(text.lower()):
        return text
    # A mask changes the words around it, which can bring another secret into view.
    for _ in range(_MAX_ROUNDS):
        before = text
        for pattern, find in _RULES:
            text = _masked(text, pattern, find)
        if text == before:
            break
    return text


def mask_values(value: Any, name: str = "") -> Any:
    """Mask every string in a JSON value. A field named like a secret is one."""
    if isinstance(value, dict):
        return {key: mask_values(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_values(item, name) for item in value]
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    text = str(value)
    if text in ("", *_MASKS.values()) or (text.isdigit() and _ID_FIELD.search(name)):
        return value
    if field := _SECRET_FIELD.search(name):
        if field["password"] and (text.isdigit() or "pin" not in field["password"].lower()):
            return _MASKS["password"]
        if len(text) >= 16:
            return _MASKS[key_kind(name)]
    masked = mask(text)
    return value if masked == text else masked


def masked_kinds(text: str) -> tuple[str, ...]:
    return tuple(kind for kind, placeholder in _MASKS.items() if placeholder in text)


def _masked(text: str, pattern: regex.Pattern[str], find: Finder) -> str:
    parts, done = [], 0
    for match in pattern.finditer(text):
        for start, end, kind in find(match):
            if start >= done:
                parts += [text[done:start], _MASKS[kind]]
                done = end
    return "".join(parts) + text[done:]
