"""Follows the end of each dialogue, so that a turn is read together with the one before it."""

from memsluice.domain.entry import Entry
from memsluice.domain.gate_state import MAX_DIALOGUES, Summary, Tail
from memsluice.stores import labels
from memsluice_schemas.turns import Route, Turn

_TAIL_CHARS = 300
_RECENT = 2


def _tail(turn: Turn | Entry, before: tuple[tuple[str, bool], ...] = ()) -> Tail:
    return Tail(text=turn.text[-_TAIL_CHARS:], role=turn.role, speaker=turn.speaker, before=before)


def advance(summary: Summary, turn: Turn | Entry, key: str, route: Route) -> tuple[str, ...]:
    """Make the turn its dialogue's last. Returns the keys of the turns before it, nearest first."""
    if route == "ignore":
        return ()
    dialogue = labels.session(turn.session_id)
    earlier = summary.tails.pop(dialogue, Tail()).before
    recent = ((key, route != "skip"), *earlier)
    # The last kept turns are remembered too, so that no amount of noise separates two of them.
    last_kept = [link for link in recent if link[1]][:_RECENT]
    summary.tails[dialogue] = _tail(turn, tuple(dict.fromkeys((*recent[:_RECENT], *last_kept))))
    if len(summary.tails) > MAX_DIALOGUES:
        del summary.tails[next(iter(summary.tails))]
    return tuple(earlier_key for earlier_key, _ in earlier)


class TailReader:
    """Reads ahead through a batch, before any of it is routed."""

    def __init__(self, summary: Summary) -> None:
        self._tails = dict(summary.tails)

    def before(self, turn: Turn) -> Tail | None:
        return self._tails.get(labels.session(turn.session_id))

    def hear(self, turn: Turn) -> None:
        if turn.text.strip():
            self._tails[labels.session(turn.session_id)] = _tail(turn)
