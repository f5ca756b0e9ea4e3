"""What the reader is shown of the turns before."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Protocol

from memsluice.domain.entry import Entry
from memsluice.extract.reading import ROLE_PLAY
from memsluice.models.reader.inputs import CONTEXT_CHARS, Said, Utterance, Who
from memsluice_schemas.turns import Role

# After this long a silence, a pronoun means someone else and a role play is over.
_SAME_SITTING = timedelta(hours=6)


class Spoken(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def role(self) -> Role: ...
    @property
    def speaker(self) -> str | None: ...
    @property
    def time(self) -> datetime | None: ...


def utterance_of(turn: Spoken, earlier: Sequence[Spoken], in_fiction: bool) -> Utterance:
    """`earlier` is nearest first."""
    recent = [one for one in earlier[:2] if not (one.time and turn.time) or abs(turn.time - one.time) <= _SAME_SITTING]
    recent = recent if earlier and recent[:1] == [earlier[0]] else []
    context = tuple(Said(_who(one, turn), one.text[-CONTEXT_CHARS:], one.speaker) for one in recent)
    # An app may name its one user, who then still talks to an assistant.
    to_person = bool(turn.speaker) and all(said.who != "assistant" for said in context)
    return Utterance(turn.text, context, to_person, in_fiction and bool(context))


def stored_utterance(entry: Entry, context: Sequence[Entry]) -> Utterance:
    """`context` is oldest first."""
    last = next((other for other in reversed(context) if other.role == "user"), None)
    return utterance_of(entry, context[::-1], bool(last and last.decision.reason == ROLE_PLAY))


def _who(other: Spoken, turn: Spoken) -> Who:
    return "assistant" if other.role == "assistant" else "me" if other.speaker == turn.speaker else "friend"
