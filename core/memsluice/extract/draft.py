"""What an extractor hands to construction."""

from dataclasses import dataclass, field

from memsluice_schemas.memories import Dimensions, MemoryType, Slot


@dataclass(frozen=True)
class Draft:
    """A record before it has an id, a vector or any history."""

    statement: str
    type: MemoryType
    start: int
    end: int
    about: str | None = None
    dimensions: Dimensions = field(default_factory=Dimensions)
    passing: bool = False
    slot: Slot | None = None
    vector: bytes | None = None
    """The statement's, from the default encoder."""
    lender: str | None = None
    """The key of a turn that lent it words, and may have been erased since."""
