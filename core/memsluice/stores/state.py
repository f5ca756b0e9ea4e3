"""The critic's working state, on SQLite or Redis. Losing it loses no memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from memsluice.gate.state import GateState, Note, Summary
from memsluice.identity import Subject
from memsluice_schemas.fields import Model
from memsluice_schemas.turns import Decision


class Routed(Model):
    """What the critic decided about a turn, kept so that a redelivery is given the same."""

    decision: Decision
    sequence: int
    before: tuple[str, ...]


class ShadowTurn(Model):
    """A skipped turn. Its words are in the cold archive; only here can it be found by meaning."""

    key: str
    vector: bytes
    """From the default encoder."""


@dataclass
class Checkout:
    """One subject's state, from `load` to `commit`."""

    subject: Subject
    version: str
    state: GateState | None
    routed: dict[str, Routed]
    newly_routed: dict[str, Routed] = field(default_factory=dict)
    new_shadow: list[ShadowTurn] = field(default_factory=list)


def parse_state(summary: str | bytes | None, notes: Sequence[str | bytes]) -> GateState | None:
    if not summary:
        return None
    return GateState(Summary.model_validate_json(summary), [Note.model_validate_json(note) for note in notes])


class StateStore(Protocol):
    def load(self, deliveries: Mapping[Subject, Sequence[str]]) -> list[Checkout]:
        """Each subject's state, with what was decided for any of these deliveries."""

    def commit(self, checkouts: Sequence[Checkout]) -> None:
        """Store each subject's state, decisions and shadow turns, atomically for that subject.

        Raises WriteConflict if a subject changed since it was loaded, which fences an evicted critic.
        """

    def shadow(self, subject: Subject) -> list[ShadowTurn]: ...

    def erase(self, subject: Subject) -> None:
        """Drop the subject's state, and fail the commit of anyone who has it checked out."""

    def close(self) -> None: ...


def ping(states: StateStore) -> None:
    """Raises if the store does not answer."""
    states.shadow(Subject("", ""))
