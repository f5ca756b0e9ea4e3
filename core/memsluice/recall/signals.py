"""The signals that a turn's score is a weighted sum of. docs/recall.md explains each."""

from collections.abc import Sequence

import numpy as np

from memsluice.domain.identity import turn_key_of
from memsluice.recall.matching import Matches
from memsluice.recall.neighbours import Neighbours, at
from memsluice.recall.parsing import Parsed
from memsluice.recall.passages import AnalysedTurn, Passage
from memsluice.recall.timing import held_during
from memsluice.recall.view import IndexView
from memsluice.support.vectors import Matrix
from memsluice.text.terms import terms
from memsluice_schemas.memories import Period

Signals = dict[str, Matrix]

# Below this, and below the rank that follows, a match is chance and lends nothing to the turns around it.
_CHANCE_MATCH = 0.7
_CHANCE_RANK = 40
_PASSING_DAYS = 14
_APT = 0.75
_ORDER_WEIGHT = 3
_ANSWERED_BY = {"time": "dated", "location": "placed", "reason": "explained"}


def signals_of(
    matches: Matches, near: Neighbours, parsed: Parsed, view: IndexView, disabled: frozenset[str]
) -> Signals:
    keywords = matches.holds @ matches.term_weights
    own = matches.cosine + matches.gist + 0.7 * keywords
    kept = np.sort(own[~matches.is_skipped])[::-1]
    lent = np.maximum(own - max([_CHANCE_MATCH, *kept[_CHANCE_RANK : _CHANCE_RANK + 1]]), 0)
    leading = matches.leading
    # A vague query is far from every turn, which makes small differences count for more.
    aptness = np.clip(matches.cosine / max(float(matches.cosine[~matches.is_skipped].max(initial=0)), 0.25), 0, 1)
    signals = {
        "dense": matches.cosine,
        "dense_relative": aptness,
        "dense_turn": matches.gist,
        "keywords_together": matches.best(matches.passage_keywords),
        "substance": matches.traits["substance"],
        "asks": matches.traits["asks"],
        "names": matches.traits["names"] * aptness,
        "event": matches.traits["event"] * aptness,
        **_surroundings(matches, near, lent),
        **_age(matches, leading, parsed, view, aptness),
        "speaker": _column([_is_about(turn, parsed.speakers) for turn in matches.turns]),
        "not_own": _column([bool(passage.voice) for passage in leading]) * parsed.is_personal,
        "reply": matches.is_reply * (1 + at(lent, near.previous) + at(lent, near.skipped_question)),
    }
    if "dimension_route" not in disabled:
        signals |= _dimensions(matches, leading, parsed, aptness)
    if "links" not in disabled:
        signals["links"] = _linked(matches, lent)
    return signals


def _column(values: Sequence[float]) -> Matrix:
    return np.array(values, np.float32)


def _is_about(turn: AnalysedTurn, speakers: Sequence[str]) -> float:
    if not speakers or turn.people.isdisjoint(speakers):
        return 0
    return 1 if speakers[0] in turn.people else 0.7


def _surroundings(matches: Matches, near: Neighbours, lent: Matrix) -> Signals:
    """A fact is often spread over a question and its answer, or over a burst of messages."""
    holds = matches.holds
    earlier = np.maximum.reduce(
        [at(holds, rows) for rows in (near.previous, near.second_previous, near.skipped_question)]
    )
    later = np.maximum(at(holds, near.next), at(holds, near.second_next))
    questions = matches.best(matches.passage_cosine * matches.passage_asks)
    askers = (near.previous, near.skipped_question, np.where(near.own(near.previous) >= 0, near.second_previous, -1))
    numbers: dict[object, int] = {}
    dialogues = np.array([numbers.setdefault(turn.dialogue, len(numbers)) for turn in matches.turns])
    best_in_dialogue = np.zeros(len(numbers), np.float32)
    np.maximum.at(best_in_dialogue, dialogues, lent * ~matches.is_skipped)
    return {
        "keywords_nearby": np.maximum.reduce([holds, 0.8 * earlier, 0.6 * later]) @ matches.term_weights,
        "question": np.maximum.reduce([at(questions, near.others(rows)) for rows in askers]),
        "before": np.maximum(at(lent, near.previous), 0.7 * at(lent, near.second_previous)),
        "after": np.maximum(at(lent, near.next), 0.7 * at(lent, near.second_next)),
        "burst": np.maximum(at(lent, near.own(near.previous)), at(lent, near.own(near.next))),
        "dialogue": best_in_dialogue[dialogues],
    }


def _age(matches: Matches, leading: Sequence[Passage], parsed: Parsed, view: IndexView, aptness: Matrix) -> Signals:
    if parsed.dimensions.time:
        return {}
    said = np.array([turn.said for turn in matches.turns])
    days_old = np.maximum(view.now.timestamp() - said, 0) / 86_400
    is_passing = _column([bool(passage.record and passage.record.passing) for passage in leading])
    behind = np.maximum(said[~matches.is_skipped].max(initial=said.min()) - said, 0) / 86_400
    recent = (1 if parsed.wants_latest else 0.1) * _nearness(behind)
    is_apt = aptness >= _APT
    if (parsed.wants_latest or parsed.wants_earliest) and not parsed.speakers and is_apt.any():
        # Among the turns that fit about equally, the order in time decides.
        end = said[is_apt].min() if parsed.wants_earliest else said[is_apt].max()
        recent = np.where(is_apt, _ORDER_WEIGHT, 1) * _nearness(np.abs(said - end) / 86_400)
    return {"passed": is_passing * (1 - np.exp(-days_old / _PASSING_DAYS)), "recent": recent.astype(np.float32)}


def _nearness(days: np.ndarray) -> np.ndarray:
    return np.asarray(60 / (60 + days))


def _dimensions(matches: Matches, leading: Sequence[Passage], parsed: Parsed, aptness: Matrix) -> Signals:
    given, turns, topics = parsed.dimensions, matches.turns, set(parsed.topics)
    signals = {"type": _column([parsed.types[one.record.type] if one.record else 0.2 for one in leading])}
    signals["topic"] = _column([bool(one.record and not topics.isdisjoint(one.record.tags)) for one in leading])
    if parsed.asked:
        # Naming a place answers "where" only in a turn that is about the matter.
        signals["answers"] = (
            matches.traits[_ANSWERED_BY[parsed.asked]] * aptness * (0.3 if parsed.asked == "reason" else 1)
        )
    if given.time:
        signals["time"] = _column([_timely(*pair, given.time) for pair in zip(turns, leading, strict=True)])
    phrases = [given.location, given.reason, given.purpose, *(one for one in given.keywords if " " in one)]
    if wanted := [found for phrase in phrases if phrase and (found := frozenset(terms(phrase)))]:
        held = [[phrase <= turn.counts.keys() for turn in turns] for phrase in wanted]
        signals["phrases"] = np.mean(held, axis=0, dtype=np.float32)
    return signals


def _timely(turn: AnalysedTurn, leading: Passage, period: Period) -> float:
    """When it happened outranks when it was said."""
    first, last = period.start.toordinal(), period.end.toordinal()
    told = 0.9 ** (turn.day - last) if turn.day > last else 0.7 ** max(first - turn.day, 0)
    happened = 0.0
    for record in turn.entry.records:
        if event := record.dimensions.time:
            start, end = event.start.toordinal(), event.end.toordinal()
            share = max(min(end, last) - max(start, first) + 1, 0) / (end - start + 1)
            is_leading = record is leading.record
            happened = max(happened, share**0.25 * (1 if is_leading else 0.8))
            told *= 0.7 if is_leading and not share else 1
    return float(max(0.75 * told, happened, held_during(leading.record, turn.entry.time, period)))


def _linked(matches: Matches, lent: Matrix) -> Matrix:
    linked = np.zeros_like(lent)
    for row in np.argsort(-lent * ~matches.is_skipped, kind="stable")[:10].tolist():
        links = (link for record in matches.turns[row].entry.records for link in record.links)
        for other in {matches.rows.get(turn_key_of(link.id), row) for link in links} - {row}:
            linked[other] = max(linked[other], lent[row])
    return linked
