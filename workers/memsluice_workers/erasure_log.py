"""The erasures topic, which lets a replay into a new index honour what was erased in the old one."""

from collections.abc import Iterator
from contextlib import closing

from memsluice.domain.entry import REMOVED
from memsluice.domain.identity import Subject
from memsluice.engine.runtime import Runtime
from memsluice.ingest.kafka.admin import Admin
from memsluice.ingest.kafka.sender import Outgoing, Sender
from memsluice.settings import Settings
from memsluice.stores import labels
from memsluice.stores.index import Search, Where, scan, scan_subjects
from memsluice.stores.markers import Marker, reserve
from memsluice.support.chunks import chunks
from memsluice.support.clock import EPOCH
from memsluice.text.terms import terms
from memsluice_schemas.messages import ErasureEvent
from memsluice_workers.inbox import delivery_of, parse

_AT_ONCE = 500
_MOST_REWRITTEN = 10_000


class ErasureLog:
    def __init__(self, admin: Admin, settings: Settings) -> None:
        self._events: list[ErasureEvent] = []
        for delivery in (delivery_of(record) for batch in admin.read(settings.topics.erasures) for record in batch):
            event = parse(delivery, ErasureEvent)
            if event.action == "lift":
                self._events = [earlier for earlier in self._events if not _lifts(event, earlier)]
            self._events.append(event.model_copy(update={"erased_at": event.erased_at or delivery.appended_at}))
        starts = [event for event in self._events if event.action in ("start", "restart")]
        self.is_started = bool(starts)
        self.covers_from = max((each.erased_at or EPOCH for each in starts if each.action == "restart"), default=EPOCH)
        """An earlier turn may have been erased without a trace."""

    def gaps(self) -> list[str]:
        """Why a replay would not give back all that the index held."""
        actions = {event.action for event in self._events}
        causes = {
            "the erasure log is not whole": not self.is_started or self.covers_from > EPOCH,
            "some turns came by an import or before an upgrade": "import" in actions,
            "turns with an edited or deleted memory can only be left out whole": "rewrite" in actions,
        }
        return [cause for cause, holds in causes.items() if holds]

    def apply(self, runtime: Runtime) -> None:
        for event in self._events:
            if event.action == "marker":
                marker = Marker(user_id=event.user_id, dialogue=event.dialogue, erased_at=event.erased_at)
                runtime.markers.place(event.tenant, marker)
            elif event.user_id:
                reserve(runtime.index, [(Subject(event.tenant, event.user_id), key) for key in event.keys])


def _lifts(lift: ErasureEvent, event: ErasureEvent) -> bool:
    is_theirs = event.tenant == lift.tenant and lift.user_id in (None, event.user_id)
    return is_theirs and event.action in ("marker", "tombstones")


def start_log(runtime: Runtime, after_a_loss: bool) -> None:
    """Copies the erasures that the index knows of to a log that is new."""
    with closing(Sender(runtime.settings)) as sender:
        for events in chunks(_standing(runtime), _AT_ONCE):
            sender.send([Outgoing(runtime.settings.topics.erasures, None, event) for event in events])
        start = ErasureEvent(action="restart" if after_a_loss else "start")
        sender.send([Outgoing(runtime.settings.topics.erasures, None, start)])


def _standing(runtime: Runtime) -> Iterator[ErasureEvent]:
    index, tombstones, tenants = runtime.index, Where().having(labels.ERASED), set()
    index.refresh()
    for subject in scan_subjects(index, tombstones):
        tenants.add(subject.tenant)
        for keys in chunks((entry.key for entry in scan(index, subject, tombstones)), _AT_ONCE):
            yield ErasureEvent(action="tombstones", tenant=subject.tenant, user_id=subject.user_id, keys=keys)
    for subject in scan_subjects(index):
        tenants.add(subject.tenant)
        (found,) = index.search(subject, [Search(Where(), _MOST_REWRITTEN, terms=tuple(terms(REMOVED)))]).hits
        if keys := [entry.key for entry in found if REMOVED in entry.text]:
            yield ErasureEvent(action="rewrite", tenant=subject.tenant, user_id=subject.user_id, keys=keys)
    for tenant in tenants:
        # What the index holds already may never have been on the turns topic.
        yield ErasureEvent(action="import", tenant=tenant)
        for marker in runtime.markers.of(tenant):
            yield ErasureEvent(action="marker", tenant=tenant, **marker.model_dump(exclude={"format"}))
