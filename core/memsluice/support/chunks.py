"""`itertools.batched`, which Python 3.11 lacks."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Lists of `size` items, and a shorter last one. It reads no further ahead than the list that it yields."""
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk
