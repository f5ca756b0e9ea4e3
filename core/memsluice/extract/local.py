"""The extractor that needs no LLM. It keeps the speaker's words, and rewrites only what can't stand alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import regex

from memsluice.domain.entry import Entry
from memsluice.extract import answers
from memsluice.extract.dimensions import dimensions_of
from memsluice.extract.draft import Draft
from memsluice.extract.people import subject_of
from memsluice.extract.pronouns import Said, has_pronoun, resolve
from memsluice.extract.wording import (
    breaks_off,
    completes,
    continues,
    is_addressed,
    is_personal,
    is_question,
    substance,
    trimmed,
)
from memsluice.text.clauses import with_subject
from memsluice.text.dates import find_period
from memsluice.text.sentences import MAX_SENTENCE_CHARS, split_sentences
from memsluice.text.tense import Tense, tense_of
from memsluice_schemas.memories import MemoryType
from memsluice_schemas.messages import Sentence

_LIKELY = 0.5
_PLAUSIBLE = 0.25
_IMAGE, _CODE = "[image: ", "```"
_SHORT_WORDS = 8
_BURST = timedelta(minutes=3)
_SAME_CONVERSATION = timedelta(hours=6)
_TYPES: dict[str, MemoryType] = {
    "fact": "fact", "passing": "fact", "profile": "profile",
    "plan": "episodic", "event": "episodic", "milestone": "episodic",
}  # fmt: skip
_KEPT_IF_ADDRESSED = ("plan", "profile", "fact")
_TENSES: dict[str, Tense] = {"plan": "future", "event": "past"}
_VOCATIVE = regex.compile(r",? (\p{Lu}\p{Ll}{2,})[.!]*$")
_THANKS = regex.compile(r"thanks?\b", regex.I)
_LEANS_BACK = regex.compile(r"(?:it|its|they|their|that|this(?= (?:is|was|has)\b)|which|s?he|his|her|both)\b", regex.I)


@dataclass
class _Point:
    """What a sentence states, in words that stand alone."""

    statement: str
    start: int
    end: int
    label: str
    worth: float
    substance: int
    completed: bool


def extract_local(entry: Entry, context: Sequence[Entry]) -> list[Draft]:
    """The records of a kept turn. `context` is the turns before it in its dialogue, oldest first."""
    if entry.role != "user":
        return []
    dialogue = [one for one in context if one.role in ("user", "assistant")]
    points = _points(entry, dialogue)
    kept = _with_dependants(points, entry) or _last_resort(points, entry)
    distinct = {point.statement: point for point in reversed(kept)}
    return [_draft(point, entry) for point in sorted(distinct.values(), key=lambda point: point.start)]


def _points(entry: Entry, dialogue: Sequence[Entry]) -> list[_Point]:
    sentences = entry.sentences or [Sentence(start=start, end=end) for start, end in split_sentences(entry.text)]
    speakers = {one.speaker for one in (*dialogue, entry) if one.speaker}
    recent = [one for one in dialogue[-3:] if abs(entry.time - one.time) <= _SAME_CONVERSATION]
    earlier = [said for one in recent for said in _said(one, entry)] if has_pronoun(entry.text) else []
    points: list[_Point] = []
    for sentence in sentences:
        words = entry.text[sentence.start : sentence.end]
        completed = None
        if dialogue and len(points) < 2 and not any(point.completed or point.substance for point in points):
            completed = _completed(words, entry, dialogue, first=not points)
        statement = completed or trimmed(with_subject(words, points[-1].statement) if points else words)
        if not words.startswith((_IMAGE, _CODE)):
            statement = resolve(statement, earlier, speakers)
            earlier += [Said(statement)] if len(statement.split()) > 1 else []
        # Between people, "you" with no "I" is praise or advice. Said to an assistant, it is an instruction.
        is_for_listener = entry.speaker and not completed and is_addressed(statement)
        telling = 0 if is_for_listener and sentence.label not in _KEPT_IF_ADDRESSED else substance(statement, speakers)
        points.append(
            _Point(statement, sentence.start, sentence.end, sentence.label, sentence.worth, telling, bool(completed))
        )
    return points


def _is_own(other: Entry, entry: Entry) -> bool:
    return other.role == entry.role and other.speaker == entry.speaker


def _said(other: Entry, entry: Entry) -> list[Said]:
    """The end of an earlier turn. Its records stand in for their sentences, since their pronouns are resolved."""
    own = _is_own(other, entry)
    if other.decision.route == "skip" and len(other.text.split()) < 3:
        return []
    if not other.sentences:
        return [Said(other.text[-MAX_SENTENCE_CHARS:], own, other.speaker)]
    resolved = {record.start: record.statement for record in other.records}
    texts = (resolved.get(one.start) or other.text[one.start : one.end] for one in other.sentences[-4:])
    return [Said(text, own, other.speaker) for text in texts if not text.startswith(_IMAGE)]


def _completed(words: str, entry: Entry, dialogue: Sequence[Entry], *, first: bool) -> str | None:
    """A turn's opening words, joined to the question that they answer or the message that they continue."""
    previous = dialogue[-1]
    if is_question(words) or words.startswith((_IMAGE, _CODE)):
        return None
    if _is_own(previous, entry) and first and abs(entry.time - previous.time) <= _BURST:
        last = _said(previous, entry)[-1:]
        begun = trimmed(last[0].text) if last else ""
        unfinished = completes(begun, words) or (previous.records and continues(words))
        if unfinished and not is_question(begun) and len(begun) < MAX_SENTENCE_CHARS:
            return f"{begun.rstrip('.!… ')} {words}"
    # "Hmm" may come between a question and its answer.
    if _is_own(previous, entry) and not previous.records and len(dialogue) > 1:
        previous = dialogue[-2]
    if previous.speaker and (called := _VOCATIVE.search(words)) and previous.speaker.startswith(called[1]):
        words = words[: called.start()]
    if _is_own(previous, entry) or not answers.is_short_answer(words):
        return None
    question = answers.question_for(words, previous.text)
    return answers.joined(question, words) if question else None


def _with_dependants(points: Sequence[_Point], entry: Entry) -> list[_Point]:
    """The points worth keeping. One that still opens with "it" or "that" is joined to the point before it."""
    kept: list[_Point] = []
    for before, point in zip([None, *points], points, strict=False):
        if point.worth < _LIKELY or not _states_something(point):
            continue
        host = kept[-1] if kept and before and kept[-1].end == before.end else None
        if host and _belongs_with(host, point, entry):
            # From the host's last character, in case that is a comma that its statement lost.
            rest = entry.text[host.end - (entry.text[host.end - 1] in ",;") : point.end]
            kept[-1] = replace(host, statement=host.statement + rest, end=point.end)
        elif _stands_alone(point):
            kept.append(point)
    return kept


def _belongs_with(host: _Point, point: _Point, entry: Entry) -> bool:
    if not _LEANS_BACK.match(point.statement) or point.end - host.start > MAX_SENTENCE_CHARS:
        return False
    # "It was on Friday" dates its host. A longer sentence may be dating something else.
    return len(point.statement.split()) <= _SHORT_WORDS or find_period(point.statement, entry.time) is None


def _states_something(point: _Point) -> bool:
    statement = point.statement
    if not point.substance or statement.startswith(_CODE) or answers.is_yes_or_no(statement):
        return False
    if point.substance < 2 and (breaks_off(statement) or _THANKS.match(statement)):
        return False
    return point.completed or is_personal(statement) or not is_question(statement)


def _stands_alone(point: _Point) -> bool:
    """The less a sentence is tied to its speaker, the more it must say."""
    loose = bool(_LEANS_BACK.match(point.statement))
    impersonal = not is_personal(point.statement) and (loose or point.label == "detail")
    return point.completed or point.substance > loose + impersonal


def _last_resort(points: Sequence[_Point], entry: Entry) -> list[_Point]:
    """The gate kept the turn though no sentence stands out: take its best, unless that would be junk."""
    usable = [point for point in points if _states_something(point)]
    if entry.decision.override in ("forced", "language"):
        usable = usable or list(points)
    elif entry.decision.override != "conflict":
        usable = [point for point in usable if _is_plain_statement(point)]
    return [max(usable, key=lambda point: point.worth)] if usable else []


def _is_plain_statement(point: _Point) -> bool:
    if point.worth >= _LIKELY:
        return point.substance > 1 or not _LEANS_BACK.match(point.statement)
    if point.worth < _PLAUSIBLE or not _stands_alone(point):
        return False
    if point.completed:
        return True
    # A reaction is about the listener, and a request is for now, unless the speaker is in it.
    tells = is_personal(point.statement) or point.label not in ("filler", "reaction", "request")
    return tells and not is_question(point.statement) and not is_addressed(point.statement)


def _draft(point: _Point, entry: Entry) -> Draft:
    # The classifier can't read the language, so its label says nothing.
    label = "" if entry.decision.override == "language" else point.label
    if point.statement.startswith(_IMAGE):
        label = "event"
    dimensions = dimensions_of(point.statement, entry.time, _TENSES.get(label))
    happened = dimensions.time is not None or (label not in _TYPES and tense_of(point.statement) == "past")
    return Draft(
        statement=point.statement,
        type=_TYPES.get(label, "episodic" if happened else "fact"),
        start=point.start,
        end=point.end,
        about=subject_of(point.statement, entry.speaker),
        dimensions=dimensions,
        passing=label == "passing",
    )
