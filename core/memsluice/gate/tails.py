"""Follows the end of each dialogue, so that a turn is read together with the one before it."""

from memsluice.domain.entry import Entry
from memsluice.domain.gate_state import MAX_DIALOGUES, Summary, Tail
from memsluice.stores import labels
from memsluice.text.secrets.dialogue import watch_after
from memsluice_schemas.messages import TurnMessage
from memsluice_schemas.turns import Route, Turn

_TAIL_CHARS = 300
_RECENT = 2


def _tail(turn: TurnMessage | Entry, last: Tail, before: tuple[tuple[str, bool], ...] = ()) -> Tail:
    watch = watch_after(turn.text, turn.role, last.watch, turn.secret_hints if isinstance(turn, TurnMessage) else ())
    return Tail(text=turn.text[-_TAIL_CHARS:], role=turn.role, speaker=turn.speaker, before=before, watch=watch)


def advance(summary: Summary, turn: TurnMessage | Entry, key: str, route: Route) -> tuple[str, ...]:
    """Make the turn its dialogue's last. Returns the keys of the turns before it, nearest first."""
    if route == "ignore":
        return ()
    dialogue = labels.session(turn.session_id)
    last = summary.tails.pop(dialogue, Tail())
    earlier = last.before
    recent = ((key, route != "skip"), *earlier)
    # The last kept turns are remembered too, so that no amount of noise separates two of them.
    last_kept = [link for link in recent if link[1]][:_RECENT]
    summary.tails[dialogue] = _tail(turn, last, tuple(dict.fromkeys((*recent[:_RECENT], *last_kept))))
    if len(summary.tails) > MAX_DIALOGUES:
        del summary.tails[next(iter(summary.tails))]
    return tuple(earlier_key for earlier_key, _ in earlier)


class TailReader:
    """Reads ahead through a batch, before any of it is routed."""

    def __init__(self, summary: Summary) -> None:
        self._tails = dict(summary.tails)

    def before(self, turn: Turn) -> Tail | None:
        return self._tails.get(labels.session(turn.session_id))

    def hear(self, turn: TurnMessage) -> None:
        if turn.text.strip():
            self._tails[labels.session(turn.session_id)] = _tail(turn, self.before(turn) or Tail())
