"""What an extractor hands to construction."""

from dataclasses import dataclass, field

from memsluice_schemas.memories import Dimensions, MemoryType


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
