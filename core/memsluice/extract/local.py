"""The extractor that needs no LLM: the reader's facts, dated, and joined to the question or message that they need."""

from collections.abc import Sequence
from datetime import timedelta

import regex

from memsluice.domain.entry import REMOVED, Entry
from memsluice.extract import answers
from memsluice.extract.draft import Draft
from memsluice.extract.facts import capitalised
from memsluice.extract.keywords import keywords_of
from memsluice.extract.reading import in_own_words
from memsluice.text.dates import find_period
from memsluice.text.sentences import MAX_SENTENCE_CHARS, split_sentences
from memsluice.text.tense import Tense
from memsluice.text.terms import terms
from memsluice_schemas.memories import Dimensions, MemoryType
from memsluice_schemas.messages import Fact

_BURST = timedelta(minutes=10)
_TYPES: dict[str, MemoryType] = {
    "fact": "fact", "passing": "fact", "profile": "profile", "instruction": "profile",
    "plan": "episodic", "event": "episodic", "milestone": "episodic",
}  # fmt: skip
_TENSES: dict[str, Tense] = {"plan": "future", "event": "past"}
_OPENING_PRONOUN = regex.compile(r"(?:s?he|they|it)\b", regex.I)
_FINAL_NAME = regex.compile(r"(?r)(?:^| )(?!My$|I$)(\p{Lu}\p{Ll}+)$")


def extract_local(entry: Entry, facts: Sequence[Fact], context: Sequence[Entry]) -> list[Draft]:
    """`context` is the turns before it in its dialogue, oldest first."""
    drafts: dict[str, Draft] = {}
    for fact in facts:
        if (statement := _standing_alone(fact, entry, context)) and REMOVED not in statement:
            drafts.setdefault(statement.rstrip("."), _draft(fact, statement, entry))
    if not drafts and entry.decision.override == "forced":
        whole = (Fact(statement=entry.text.strip(), start=0, end=len(entry.text)),)
        owed = whole if len(entry.text) <= MAX_SENTENCE_CHARS else in_own_words(entry.text, entry.sentences)
        return [_draft(fact, fact.statement, entry) for fact in owed]
    return list(drafts.values())


def _standing_alone(fact: Fact, entry: Entry, context: Sequence[Entry]) -> str | None:
    own = [other for other in context if (other.role, other.speaker) == (entry.role, entry.speaker)]
    if fact.needs == "question":
        # "Hmm" may come between a question and its answer.
        questions = (answers.question_in(other.text) for other in reversed(context[-2:]) if other not in own)
        if question := next(filter(None, questions), None):
            return answers.joined(question, fact.statement)
    elif fact.needs == "beginning" and own and own[-1] is context[-1] and abs(entry.time - own[-1].time) <= _BURST:
        return f"{_last_words(own[-1]).rstrip('.!…: ')} {fact.statement}"
    elif fact.needs == "antecedent":
        return _with_last_holder(fact.statement, own[-1]) if own else None
    return fact.statement if not fact.needs or len(terms(fact.statement)) > 2 else None


def _last_words(entry: Entry) -> str:
    ending = entry.text[-MAX_SENTENCE_CHARS:]
    start, end = split_sentences(ending)[-1]
    last = max(entry.records, key=lambda record: record.end, default=None)
    closes_it = last and not any(map(str.isalnum, entry.text[last.end :]))
    return last.statement if last and closes_it else ending[start:end]


def _with_last_holder(statement: str, previous: Entry) -> str | None:
    """A second "she" in a row is the same person, though her name is by now out of the reader's sight."""
    pronoun = _OPENING_PRONOUN.match(statement)
    for record in reversed(previous.records) if pronoun else ():
        earlier = _OPENING_PRONOUN.match(previous.text, record.start)
        if pronoun and earlier and earlier[0].lower() == pronoun[0].lower() and record.slot and record.slot.holder:
            return capitalised(record.slot.holder) + statement[pronoun.end() :]
    return None


def _draft(fact: Fact, statement: str, entry: Entry) -> Draft:
    date = find_period(statement, entry.time, tense=_TENSES.get(fact.kind))
    undated = f"{statement[: date.start]},{statement[date.end :]}" if date else statement
    slot = fact.slot
    if slot and fact.needs == "antecedent":
        slot = slot.model_copy(update={"holder": statement.removesuffix(_OPENING_PRONOUN.sub("", fact.statement, 1))})
    at_home = slot.value if slot and slot.attribute in ("home", "origin", "trip", "address") else None
    return Draft(
        statement=statement,
        type=_TYPES[fact.kind],
        start=fact.start,
        end=fact.end,
        about=_about(slot.holder if slot else None, entry.speaker),
        dimensions=Dimensions(
            time=date and date.period,
            location=regex.sub(r"(?i)^(?:in|at|to|from|near|on) ", "", fact.place or at_home or "") or None,
            reason=fact.reason,
            purpose=fact.purpose,
            keywords=keywords_of(undated),
        ),
        passing=fact.kind == "passing",
        slot=slot,
        vector=fact.vector if statement == fact.statement else None,
        lender=entry.before[fact.reach - 1] if 0 < fact.reach <= len(entry.before) else None,
    )


def _about(holder: str | None, speaker: str | None) -> str | None:
    if not holder:
        return speaker
    if name := _FINAL_NAME.search(holder):
        return name[1]
    return regex.sub(r"(?i)^(?:my|our) ", lambda _: f"{speaker}'s " if speaker else "my ", holder)
