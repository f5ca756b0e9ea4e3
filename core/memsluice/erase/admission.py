"""The checks around every write of a new turn."""

from collections.abc import Sequence

from memsluice.arrivals import Arrival
from memsluice.entry import Entry
from memsluice.erase.markers import Markers, Origin, bury
from memsluice.stores.index import Index


class Admission:
    def __init__(self, index: Index, markers: Markers) -> None:
        self._index = index
        self._markers = markers

    def standing(self, arrivals: Sequence[Arrival]) -> list[Entry | None]:
        """What the index holds for each turn, once those that an erasure covers have their tombstones."""
        addresses = [(arrival.subject, arrival.key) for arrival in arrivals]
        refused = self._markers.refuse(
            [Origin(each.subject, each.turn.session_id, each.received_at) for each in arrivals]
        )
        # The tombstone refuses the turn when it is sent again later, with a new time of entry.
        bury(self._index, [address for address, refuse in zip(addresses, refused, strict=True) if refuse])
        return self._index.get(addresses)

    def write_new(self, entries: Sequence[Entry]) -> list[Entry | None]:
        """Like Index.write, but an entry that an erasure covers by now is taken back and gives None.

        An erasure places its marker and then deletes what it can see; a writer writes and then looks for
        markers. Whichever is second sees the other.
        """
        written = self._index.write(entries)
        refused = self._markers.refuse([Origin(each.subject, each.session_id, each.received_at) for each in entries])
        if late := [(entry.subject, entry.key) for entry, refuse in zip(entries, refused, strict=True) if refuse]:
            bury(self._index, late)
            self._index.purge()
        return [None if refuse else entry for entry, refuse in zip(written, refused, strict=True)]
