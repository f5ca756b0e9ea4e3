"""The words that a record took from outside its own span, and what it says once they are erased."""

from collections.abc import Mapping, Sequence

import regex

from memsluice.domain.entry import REMOVED, Borrowing, Entry, Record
from memsluice.extract.draft import Draft
from memsluice.extract.keywords import keywords_of
from memsluice.text.dates import find_period
from memsluice.text.terms import terms
from memsluice_schemas.memories import Dimensions

_UNNAMED = {
    **dict.fromkeys(("he", "she", "him", "her", "who"), "someone"),
    **dict.fromkeys(("they", "them"), "some others"),
    **dict.fromkeys(("it", "that", "which"), "something"),
    "his": "someone's", "their": "some others'", "its": "something's", "there": "somewhere",
}  # fmt: skip
_PRONOUN = regex.compile(rf"\b(?:{'|'.join(_UNNAMED)})\b(?P<goes_on> (?=\w))?", regex.I)


def attributed(statement: str, speaker: str | None) -> str:
    return f"{speaker}: {statement}" if speaker and not statement.startswith(speaker) else statement


def borrowings(draft: Draft, entry: Entry, context: Sequence[Entry]) -> tuple[Borrowing, ...]:
    """Every turn that holds a word of the draft which its own span lacks, whichever extractor wrote it."""
    given = draft.dimensions
    said = " ".join(filter(None, (draft.statement, draft.about, given.location, given.reason, given.purpose)))
    extra = set(terms(" ".join((said, *given.keywords)))).difference(terms(entry.text[draft.start : draft.end]))
    if not extra:
        return ()
    lent = {entry.key: extra.intersection(terms(entry.text))}
    extra -= lent[entry.key]
    if draft.lender:
        lent[draft.lender] = set(extra)
    for other in context if extra else ():
        lent.setdefault(other.key, set()).update(extra.intersection(terms(other.text)))
        # The words may have come through that turn's records, from further back.
        for borrowing in (borrowing for record in other.records for borrowing in record.borrowed):
            for key in borrowing.keys:
                lent.setdefault(key, set()).update(extra.intersection(borrowing.terms))
    return tuple(Borrowing(keys=(key,), terms=tuple(sorted(words))) for key, words in lent.items() if words)


def without_erased_words(entry: Entry, lenders: Mapping[str, Entry], touched: set[str]) -> Entry:
    """Rewords each record that borrowed from a touched turn what is no longer there. `lenders` are as they are now."""

    def held(keys: tuple[str, ...]) -> set[str]:
        texts = (entry.text if key == entry.key else lenders[key].text for key in keys if key in lenders)
        return set(terms(" ".join(texts)))

    def has_lost(record: Record) -> bool:
        at_risk = {term for one in record.borrowed if touched.intersection(one.keys) for term in one.terms}
        return bool(at_risk and at_risk.difference(*(held(one.keys) for one in record.borrowed)))

    lost = filter(has_lost, entry.records)
    return reworded(entry, {record.id: _alone(entry, record) for record in lost}, edited=False)


def _alone(entry: Entry, record: Record) -> str:
    """Its own words, with the gap named: a bare "he" would be taken for whoever was mentioned last."""
    own = entry.text[record.start : record.end]
    kept = record.statement.lower()
    pronoun = next(
        (one for one in _PRONOUN.finditer(own) if not regex.search(rf"\b{one[0].strip().lower()}\b", kept)), None
    )
    if pronoun is None:
        return f"{REMOVED} {own}"
    word = pronoun[0].strip().lower()
    name = "someone's" if word == "her" and not pronoun.start() else _UNNAMED[word]
    return (
        own[: pronoun.start()] + (name if pronoun.start() else name.capitalize()) + own[pronoun.start() + len(word) :]
    )


def reworded(entry: Entry, wordings: Mapping[str, str], edited: bool) -> Entry:
    """A reworded record starts its history afresh, but for what a person asked or decided."""

    def anew(old: Record, statement: str) -> Record:
        date = find_period(statement, entry.time)
        dimensions = Dimensions(time=date and date.period, keywords=keywords_of(statement.replace(REMOVED, ",")))
        place = {"id": old.id, "type": old.type, "start": old.start, "end": old.end}
        standing = {
            "withheld": old.withheld,
            "overrule": old.overrule,
            "superseded_by": old.overrule and old.superseded_by,
        }
        text = attributed(statement, entry.speaker)
        return Record(
            **place | standing,
            text=text,
            statement=statement,
            about=entry.speaker,
            dimensions=dimensions,
            edited=edited,
        )

    records = tuple(anew(old, wordings[old.id]) if old.id in wordings else old for old in entry.records)
    return entry.replace(records=records, awaiting="evolution") if wordings else entry
